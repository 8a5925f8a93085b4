//! The structure of a module: its variables, its functions, and the declarations in those.

use super::body::{Body, Symbol};
use super::lex::{Tokens, number, scalar};
use super::{Callee, Function, Module, Slot, registers};
use crate::HAS_CUDA;
use crate::builtins::{Builtin, source_name};
use crate::bytes::Buffer;
use crate::cuda::{self, MOST_OPERANDS};
use crate::dialect::Dialect;
use crate::dwarf::{self, Variable};
use crate::llvm::PRIVATE_PREFIX;
use crate::memory::{self, Object, STACK_OBJECT, Space};
use crate::value::{Site, Value};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// No variable, and no work-item's stack, may have more bytes than this.
const MOST_BYTES: usize = 1 << 28;

/// A file with this number or a higher one is not recorded, since a [`Site`] has no room for it.
const MOST_FILES: usize = 1 << 10;

/// The compiler computes addresses in a frame with `or`, so a frame is aligned for any type.
const FRAME_ALIGNMENT: usize = 128;

/// The size of a scratch slot, which holds the operands or the results of one instruction.
const SCRATCH_BYTES: usize = 8 * MOST_OPERANDS;

struct Parser<'a> {
    tokens: Tokens<'a>,
    module: Module,
    /// The object that each of the module's symbols names.
    objects: HashMap<&'a str, usize>,
    /// The register that holds each constant.
    constants: HashMap<u64, u32>,
    files: Vec<String>,
    /// Whether each of those is the user's.
    is_users: Vec<bool>,
    /// The variables of each frame that has debugging information.
    frames: HashMap<&'a str, Vec<Variable>>,
    /// The objects that initialisers name.
    in_initialisers: HashSet<usize>,
    /// The objects that stand for kernels.
    kernels: HashSet<usize>,
}

/// The declaration of a variable or a parameter.
struct Declaration<'a> {
    name: &'a str,
    element_size: usize,
    size: usize,
}

pub fn module(
    ptx: &str,
    dialect: Dialect,
    is_users_file: &dyn Fn(&str) -> bool,
) -> Result<Module, String> {
    let mut parser = Parser::new(ptx, dialect, is_users_file);
    if HAS_CUDA && dialect == Dialect::Cuda {
        parser.prepare_for_cuda(ptx)?;
    }
    while !parser.tokens.peek(0).is_empty() {
        match parser.tokens.take()? {
            kind @ (".func" | ".entry") => parser.function(kind == ".entry")?,
            space @ (".global" | ".const" | ".shared") => parser.variable(space)?,
            directive if directive.starts_with('.') => {}
            other => return Err(format!("`{other}` is not expected in PTX")),
        }
    }
    Ok(parser.finish())
}

/// Gives each call by name its callee, which is a function of the module or else a built-in.
fn link(module: &mut Module) {
    for call in &mut module.calls {
        if !matches!(call.callee, Callee::Unknown) {
            continue;
        }
        let defined = module.functions.iter().position(|it| it.name == call.name);
        let builtin = match module.dialect {
            Dialect::Cuda if HAS_CUDA => cuda::function,
            _ => Builtin::find,
        };
        call.callee = match defined {
            Some(position) => Callee::Function(position),
            None => builtin(&call.name).map_or(Callee::Unknown, Callee::Builtin),
        };
    }
}

impl<'a> Parser<'a> {
    fn new(ptx: &'a str, dialect: Dialect, is_users_file: &dyn Fn(&str) -> bool) -> Self {
        let mut parser = Self {
            tokens: Tokens::new(ptx),
            module: Module {
                dialect,
                registers: vec![Value::default()],
                objects: vec![Object::new("", Space::Private, 0); STACK_OBJECT + 1],
                ..Module::default()
            },
            objects: HashMap::new(),
            constants: HashMap::new(),
            files: Vec::new(),
            is_users: Vec::new(),
            frames: HashMap::new(),
            in_initialisers: HashSet::new(),
            kernels: HashSet::new(),
        };
        // The files are declared after the functions that are in them, so they are read first.
        ptx.lines()
            .map(str::trim)
            .filter(|line| line.starts_with(".file"))
            .for_each(|line| parser.file(line));
        parser.is_users = parser
            .files
            .iter()
            .map(|name| is_users_file(name))
            .collect();
        parser
    }

    /// Reads the frames' variables, and makes the scratch slots and the first two objects of
    /// [`Module::shared`].
    fn prepare_for_cuda(&mut self, ptx: &'a str) -> Result<(), String> {
        self.frames = dwarf::frames(ptx);
        self.module.scratch = [
            self.reserve_stack(SCRATCH_BYTES, 8)?,
            self.reserve_stack(SCRATCH_BYTES, 8)?,
        ];
        let Module {
            shared, objects, ..
        } = &mut self.module;
        for (name, len) in [("", 0), ("cooperative_groups", memory::RESERVED_BYTES)] {
            shared.push(objects.len());
            objects.push(Object::new(name, Space::Local, len));
        }
        Ok(())
    }

    /// Fills in what is known only once every function has been read.
    fn finish(self) -> Module {
        let mut module = self.module;
        module.files = self.files.into();
        let mut named = self.in_initialisers;
        named.extend(module.functions.iter().flat_map(|it| &it.objects));
        module.pointer_targets = (0..module.functions.len())
            .filter(|&position| {
                let object = &module.functions[position].object;
                named.contains(object) && !self.kernels.contains(object)
            })
            .collect();
        module
            .counters
            .resize(module.code.len(), Default::default());
        module.objects[STACK_OBJECT] =
            Object::new("a variable", Space::Private, module.stack_bytes);
        link(&mut module);
        module
    }

    /// Reads `.file 1 "folder" "name"`.
    fn file(&mut self, line: &str) {
        let position = line
            .split_whitespace()
            .nth(1)
            .and_then(|word| word.parse::<usize>().ok());
        if let (Some(position @ ..MOST_FILES), Some(name)) = (position, line.rsplit('"').nth(1)) {
            self.files
                .resize(self.files.len().max(position + 1), String::new());
            self.files[position] = name.to_owned();
        }
    }

    fn declaration(&mut self) -> Result<Declaration<'a>, String> {
        let mut element_size = 1;
        while self.tokens.peek(0).starts_with('.') {
            let word = self.tokens.take()?;
            if word.ends_with(".align") {
                self.tokens.take()?;
            }
            element_size = scalar(&word[1..]).map_or(element_size, |ty| ty.size());
        }
        let name = self.tokens.take()?;
        let mut size = element_size;
        while self.tokens.accept("[") {
            let len = self
                .tokens
                .until("]")?
                .first()
                .and_then(|word| number(word));
            size = size.saturating_mul(len.unwrap_or(0) as usize);
        }
        if size > MOST_BYTES {
            return Err(format!("`{name}` has more than {MOST_BYTES} bytes"));
        }
        Ok(Declaration {
            name,
            element_size,
            size,
        })
    }

    fn reserve_stack(&mut self, size: usize, alignment: usize) -> Result<Slot, String> {
        let offset = self.module.stack_bytes.next_multiple_of(alignment);
        self.module.stack_bytes = offset + size;
        if self.module.stack_bytes > MOST_BYTES {
            return Err(format!(
                "a work-item has more than {MOST_BYTES} bytes of private memory"
            ));
        }
        Ok(Slot { offset, size })
    }

    /// Reads the declaration of a variable in this state space, and makes its object.
    fn variable(&mut self, space: &str) -> Result<(), String> {
        let Declaration {
            name: symbol,
            element_size,
            size,
        } = self.declaration()?;
        let position = self.module.objects.len();
        self.objects.insert(symbol, position);
        // A variable of a function is called `function_$_name`.
        let name = last_identifier(symbol.rsplit("_$_").next().unwrap_or(symbol));
        let initialiser = self.tokens.until(";")?;
        self.in_initialisers
            .extend(initialiser.iter().filter_map(|word| self.objects.get(word)));
        if space == ".shared" && self.module.dialect == Dialect::Cuda {
            // Every `extern __shared__` array starts at the same place.
            if size == 0 {
                self.objects.insert(symbol, self.module.shared[0]);
                self.module.objects[self.module.shared[0]].name = name.into();
                return Ok(());
            }
            self.module.shared.push(position);
        }
        let object = if let Some((_, name)) = symbol
            .strip_prefix(PRIVATE_PREFIX)
            .and_then(|rest| rest.split_once('_'))
        {
            Object {
                start: self.reserve_stack(size, 8)?.offset,
                ..Object::new(name, Space::Private, size)
            }
        } else if space == ".shared" {
            Object::new(name, Space::Local, size)
        } else {
            let mut buffer = Buffer::new(size);
            let elements = initialiser.split(|&token| matches!(token, "=" | "{" | "," | "}"));
            for (index, element) in elements.filter(|element| !element.is_empty()).enumerate() {
                let bits = self
                    .initial_value(element)
                    .filter(|_| (index + 1) * element_size <= size);
                let bits = bits.ok_or(format!("the initialiser of `{name}` is not understood"))?;
                buffer.write(index * element_size, &bits.to_le_bytes()[..element_size]);
            }
            self.module
                .variables
                .push((position, Rc::new(RefCell::new(buffer))));
            let space = match space {
                ".const" => Space::Constant,
                _ => Space::Global,
            };
            Object::new(name, space, size)
        };
        self.module.objects.push(object);
        Ok(())
    }

    fn initial_value(&self, tokens: &[&str]) -> Option<u64> {
        match *tokens {
            [ref base @ .., "+", offset] => {
                Some(self.initial_value(base)?.wrapping_add(number(offset)?))
            }
            [word] | ["generic", "(", word, ")"] => {
                number(word).or_else(|| Some(memory::address(*self.objects.get(word)?, 0)))
            }
            _ => None,
        }
    }

    /// Reads a list of parameters, if one follows.
    fn params(&mut self) -> Result<Vec<Declaration<'a>>, String> {
        let mut params = Vec::new();
        if self.tokens.accept("(") {
            while !self.tokens.accept(")") {
                params.push(self.declaration()?);
                self.tokens.accept(",");
            }
        }
        Ok(params)
    }

    /// Gives a parameter its place in the stack.
    fn declare(&mut self, param: &Declaration<'a>, body: &mut Body<'a>) -> Result<Slot, String> {
        let slot = self.reserve_stack(
            param.size,
            param.size.next_power_of_two().min(FRAME_ALIGNMENT),
        )?;
        body.symbols.insert(param.name, Symbol::Stack(slot));
        Ok(slot)
    }

    fn function(&mut self, is_kernel: bool) -> Result<(), String> {
        let results = self.params()?;
        let name = self.tokens.take()?;
        let object = *self.objects.entry(name).or_insert_with(|| {
            self.module
                .objects
                .push(Object::new(name, Space::Private, 0));
            self.module.objects.len() - 1
        });
        self.kernels.extend(is_kernel.then_some(object));
        let params = self.params()?;
        let mut most_threads = None;
        loop {
            match self.tokens.take()? {
                ";" => return Ok(()),
                "{" => break,
                ".maxntid" => {
                    let sizes = (0..5)
                        .map(|ahead| self.tokens.peek(ahead))
                        .filter(|&word| word != ",")
                        .map_while(number);
                    most_threads = Some(sizes.fold(1, u64::saturating_mul) as usize);
                }
                _ => {}
            }
        }
        let mut body = Body::new(Function {
            name: name.to_owned(),
            object,
            most_threads,
            ..Function::default()
        });
        for result in &results {
            body.function.result = self.declare(result, &mut body)?;
        }
        for param in &params {
            let slot = self.declare(param, &mut body)?;
            body.function.params.push(slot);
        }
        self.statements(&mut body)?;
        body.resolve_labels()?;
        registers::promote_variables(&mut body);
        let variables =
            registers::allocate(&mut body, &mut self.module.registers, &mut self.constants);
        if self.module.dialect == Dialect::Cuda {
            (body.function.frame, body.function.variables) = (body.frame, variables);
        }
        body.append_to(&mut self.module);
        Ok(())
    }

    fn statements(&mut self, body: &mut Body<'a>) -> Result<(), String> {
        // Calls do not nest, so all can use one slot for their parameters of one name and size.
        let mut call_slots = HashMap::new();
        body.open_block();
        while body.is_in_block() {
            match self.tokens.take()? {
                "{" => body.open_block(),
                "}" => body.close_block(),
                word if word.starts_with(".reg") => {
                    body.declare_registers(&self.tokens.until(";")?)
                }
                ".pragma" | ".callprototype" => drop(self.tokens.until(";")?),
                ".shared" => self.variable(".shared")?,
                ".local" => self.frame(body)?,
                ".param" => {
                    let param = self.declaration()?;
                    let slot = match call_slots.get(&(param.name, param.size)) {
                        Some(&slot) => slot,
                        None => self.declare(&param, body)?,
                    };
                    call_slots.insert((param.name, param.size), slot);
                    body.symbols.insert(param.name, Symbol::Stack(slot));
                }
                ";" => {}
                line if line.starts_with(".loc") => self.location(line, body),
                line if line.starts_with(".file") => {}
                label if self.tokens.accept(":") => body.label(label),
                first => {
                    let mut statement = self.tokens.until(";")?;
                    statement.insert(0, first);
                    body.decode(&statement, &self.objects, &mut self.module);
                }
            }
        }
        Ok(())
    }

    /// Reads the `.local` array that is a function's frame. Each variable that the debugging
    /// information places in it becomes an object, so that its bounds are checked.
    fn frame(&mut self, body: &mut Body<'a>) -> Result<(), String> {
        let frame = self.declaration()?;
        let slot = self.reserve_stack(frame.size, FRAME_ALIGNMENT)?;
        body.set_frame(frame.name, slot);
        for Variable { name, offset, size } in self.frames.remove(frame.name).unwrap_or_default() {
            if size > 0 && offset.saturating_add(size) <= slot.size {
                body.frame_objects.insert(offset, self.module.objects.len());
                self.module.objects.push(Object {
                    start: slot.offset + offset,
                    ..Object::new(&name, Space::Private, size)
                });
            }
        }
        Ok(())
    }

    /// Reads `.loc file line column`. Line zero marks code of the compiler's own, which counts as
    /// the line before it.
    fn location(&self, directive: &str, body: &mut Body<'a>) {
        let mut numbers = directive
            .split_whitespace()
            .filter_map(|word| word.parse().ok());
        if let (Some(file), Some(line @ 1..)) = (numbers.next(), numbers.next()) {
            let is_users = self.is_users.get(file as usize).copied().unwrap_or(true);
            body.begin_statement(is_users.then(|| Site::new(file, line)));
        }
    }
}

/// The last identifier of a mangled name, which for a variable is its own. Any other name stays as
/// it is.
fn last_identifier(symbol: &str) -> &str {
    let (mut rest, mut last) = (symbol.strip_prefix("_Z").unwrap_or_default(), symbol);
    // A variable of a function follows the function's whole signature, which is not parsed. So
    // every digit is tried as the start of a length, and the identifier must reach the end, but
    // for an `E` or the discriminator of a name that the function declares twice.
    let is_end = |after: &str| {
        let discriminator = after.strip_prefix('_');
        matches!(after, "" | "E") || discriminator.is_some_and(|it| it.parse::<u8>().is_ok())
    };
    while let Some(at) = rest.find(|c: char| c.is_ascii_digit()) {
        let mut after = &rest[at..];
        if let Some(name) = source_name(&mut after)
            && is_end(after)
        {
            last = name;
        }
        rest = &rest[at + 1..];
    }
    last
}
