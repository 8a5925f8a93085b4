//! Pairing the fields of a NumPy record with those of a Rust struct.
//!
//! Both sides are lists of scalars with paths such as `.pos.x` or `.rows[2].id`. They are paired
//! one level at a time: by name where both sides have names, and by position otherwise.

/// A scalar's position in its list, and what is left of its path.
type Member<'a> = (usize, &'a str);

/// The scalars whose paths go on with the same step.
struct Group<'a> {
    step: &'a str,
    members: Vec<Member<'a>>,
}

/// Gives the position in `theirs` of the scalar for each of `ours`, or `None` if the names
/// disagree.
pub fn pair_by_name(ours: &[&str], theirs: &[&str]) -> Option<Vec<usize>> {
    let [ours, theirs] =
        [ours, theirs].map(|paths| Vec::from_iter(paths.iter().copied().enumerate()));
    let mut sources = vec![0; ours.len()];
    pair(&ours, &theirs, &mut sources)?;
    Some(sources)
}

fn pair(ours: &[Member], theirs: &[Member], sources: &mut [usize]) -> Option<()> {
    if ours.len() != theirs.len() {
        return None;
    }
    if !has_names(ours) || !has_names(theirs) {
        for (&(position, _), &(source, _)) in ours.iter().zip(theirs) {
            sources[position] = source;
        }
        return Some(());
    }
    let (ours, mut theirs) = (groups(ours), groups(theirs));
    let is_named = is_name(ours[0].step) && is_name(theirs[0].step);
    for Group { step, members } in ours {
        let position = if is_named {
            let exact = theirs.iter().position(|group| group.step == step);
            exact.or_else(|| theirs.iter().position(|group| is_synonym(group.step, step)))?
        } else {
            0
        };
        theirs.get(position)?;
        pair(&members, &theirs.remove(position).members, sources)?;
    }
    Some(())
}

fn has_names(members: &[Member]) -> bool {
    members.iter().any(|(_, path)| path.split('.').any(is_name))
}

/// An index, a tuple's field and NumPy's default `f0` only give a position.
fn is_name(step: &str) -> bool {
    let word = step.split('[').next().unwrap_or_default();
    !word.is_empty()
        && word
            .strip_prefix('f')
            .unwrap_or(word)
            .parse::<usize>()
            .is_err()
}

/// Capitals do not count, and OpenCL C has two names for each of a vector's first four lanes.
fn is_synonym(a: &str, b: &str) -> bool {
    let usual = |name: &str| match name.to_ascii_lowercase().as_str() {
        "s0" => "x".to_owned(),
        "s1" => "y".to_owned(),
        "s2" => "z".to_owned(),
        "s3" => "w".to_owned(),
        other => other.to_owned(),
    };
    usual(a) == usual(b)
}

/// A step is a name, or a run of indices such as `[2][0]`.
fn groups<'a>(members: &[Member<'a>]) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for &(position, path) in members {
        let path = path.trim_start_matches('.');
        let ends: &[char] = if path.starts_with('[') {
            &['.']
        } else {
            &['.', '[']
        };
        let (step, rest) = path.split_at(path.find(ends).unwrap_or(path.len()));
        match groups.last_mut() {
            Some(group) if group.step == step => group.members.push((position, rest)),
            _ => groups.push(Group {
                step,
                members: vec![(position, rest)],
            }),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(ours: &str, theirs: &str) -> Option<Vec<usize>> {
        pair_by_name(
            &Vec::from_iter(ours.split(' ')),
            &Vec::from_iter(theirs.split(' ')),
        )
    }

    #[test]
    fn names_decide_at_every_level() {
        assert_eq!(
            paired("pos.x pos.y mass", "mass pos[0] pos[1]"),
            Some(vec![1, 2, 0])
        );
        assert_eq!(paired("x y", "Y X"), Some(vec![1, 0]));
        assert_eq!(paired("a A", "A a"), Some(vec![1, 0]));
        assert_eq!(paired("v.x v.y", "v.s1 v.s0"), Some(vec![1, 0]));
        assert_eq!(
            paired("[0].a [0].b [1].a [1].b", "[0].b [0].a [1].b [1].a"),
            Some(vec![1, 0, 3, 2])
        );
    }

    #[test]
    fn position_decides_only_where_a_side_has_no_names() {
        assert_eq!(paired("a b", "f0 f1"), Some(vec![0, 1]));
        assert_eq!(paired("0 1", "b a"), Some(vec![0, 1]));
        assert_eq!(paired("a b", "b c"), None);
        assert_eq!(paired("a[0] a[1] b", "a b[0] b[1]"), None);
    }
}
