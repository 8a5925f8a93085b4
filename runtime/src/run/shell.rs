//! A command as a line to paste into a shell, in which the user's text stays text.

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    /// A line without variables also suits `cmd`, unless it needs single quotes.
    PowerShell,
}

impl Shell {
    pub const USUAL: Self = if cfg!(windows) {
        Self::PowerShell
    } else {
        Self::Posix
    };

    pub fn command_line(self, variables: &[(String, String)], words: &[String]) -> String {
        let mut parts = Vec::new();
        for (name, value) in variables {
            parts.push(match self {
                Self::Posix => format!("{name}={}", self.word(value)),
                Self::PowerShell => format!("$env:{name}={};", self.single_quoted(value)),
            });
        }
        parts.extend(words.iter().map(|word| self.word(word)));
        let line = parts.join(" ");
        if matches!(self, Self::Posix) || variables.is_empty() {
            return line;
        }
        // PowerShell keeps the variables, and they would narrow every later run to this one test.
        let mut names = Vec::new();
        for (name, _) in variables {
            names.push(format!("env:{name}"));
        }
        format!("{line}; Remove-Item {}", names.join(","))
    }

    fn word(self, text: &str) -> String {
        let is_made_of = |others: &str| {
            !text.is_empty()
                && text
                    .chars()
                    .all(|c| c.is_alphanumeric() || others.contains(c))
        };
        match self {
            Self::Posix if is_made_of("_-.:=/,+") => text.to_owned(),
            Self::PowerShell if is_made_of("_-.:=/+") => text.to_owned(),
            Self::PowerShell
                if text.is_ascii()
                    && !text.contains(['$', '`', '"', '%'])
                    && !text.ends_with('\\') =>
            {
                format!("\"{text}\"")
            }
            _ => self.single_quoted(text),
        }
    }

    fn single_quoted(self, text: &str) -> String {
        let mut quoted = String::from('\'');
        for c in text.chars() {
            match (self, c) {
                (Self::Posix, '\'') => quoted += r"'\''",
                // PowerShell takes the typographic quotes for the plain one.
                (Self::PowerShell, '\'' | '\u{2018}'..='\u{201b}') => quoted.extend([c, c]),
                _ => quoted.push(c),
            }
        }
        quoted + "'"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shell_gets_its_own_quotes() {
        let variables = [("A".to_owned(), "it's".to_owned())];
        let words = ["cargo", "n=1,ties.2", "a<b", "$(it's)"].map(str::to_owned);
        assert_eq!(
            Shell::Posix.command_line(&variables, &words),
            r"A='it'\''s' cargo n=1,ties.2 'a<b' '$(it'\''s)'"
        );
        assert_eq!(
            Shell::PowerShell.command_line(&variables, &words),
            r#"$env:A='it''s'; cargo "n=1,ties.2" "a<b" '$(it''s)'; Remove-Item env:A"#
        );
    }
}
