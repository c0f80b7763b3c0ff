//! The slow path: checks and repairs the arguments, then deserialises the repaired text.

use super::plan::Plan;
use super::problems::{self, Problem};
use super::reader::{Arguments, Attempt, Reader};
use super::walk::{self, Aliases, WalkOptions, WalkOutput};
use crate::wire::json::{Document, JsonBuffer, JsonRef, MAX_DEPTH};

pub(super) struct SecondPass<'a> {
    pub plan: &'a Plan,
    /// The plan derived from the Rust type, if `plan` is from a schema that the author supplied.
    pub own_plan: Option<&'a Plan>,
    pub reader: &'a Reader<'a>,
    pub arguments: JsonRef<'a>,
    pub aliases: Aliases<'a>,
}

impl<'a> SecondPass<'a> {
    pub fn new(plan: &'a Plan, reader: &'a Reader<'a>, arguments: JsonRef<'a>) -> Self {
        Self {
            plan,
            own_plan: None,
            reader,
            arguments,
            aliases: Aliases::new(reader.write_back.map(|_| reader)),
        }
    }

    pub fn run(&self) -> Result<Arguments, Vec<Problem>> {
        let options = WalkOptions {
            has_own_readers: self.reader.write_back.is_some(),
            ..WalkOptions::default()
        };
        let output = self.walk(&options);
        let broken = self.validate_document(&output);
        let mut problems = if output.has_definite_problems() || !broken.is_empty() {
            let mut problems = output.into_problems();
            problems::add_new(&mut problems, broken);
            problems
        } else {
            match self.read_with_own_readers(options, output) {
                Ok(arguments) => return Ok(arguments),
                Err(problems) => problems,
            }
        };
        // The call has failed anyway, so check formats: their messages are clearer than a parser's.
        if self.plan.has_formats() {
            let with_formats = self.format_problems();
            let paths = || with_formats.iter().map(|it| &it.path);
            let is_explained = |it: &Problem| paths().any(|path| path.starts_with(&it.path));
            problems.retain(|problem| !problem.is_from_reader || !is_explained(problem));
            problems::add_new(&mut problems, with_formats);
        }
        Err(problems)
    }

    pub fn walk(&self, options: &WalkOptions) -> WalkOutput {
        walk::run(self.plan, self.arguments, options, &self.aliases)
    }

    /// Deserialises a walk's text. Only a derived plan knows where flattened members belong.
    pub fn attempt(&self, output: &WalkOutput) -> Attempt {
        let plan = self.own_plan.unwrap_or(self.plan);
        self.reader
            .read_checked(plan, output.text.as_json(), &output.numbers)
    }

    /// Deserialises a walk's text, and fails if serde refuses it or would lose part of it.
    pub fn read(&self, options: &WalkOptions, output: &WalkOutput) -> Result<Arguments, Problem> {
        let text = output.text.as_json();
        let Attempt { outcome, errors } = self.attempt(output);
        let arguments = outcome.map_err(|refusal| refusal.locate(text))?;
        let Some(own_plan) = self.own_plan else {
            return self.audit(options, output, &errors).map(|()| arguments);
        };
        let document = Document::new(text).map_err(|error| Problem::at_root(error.to_string()))?;
        let own = SecondPass::new(own_plan, self.reader, document.root());
        own.find_data_loss().map_or(Ok(arguments), Err)
    }

    /// What serde would lose or read another way, if it reads these valid arguments at all.
    pub fn find_data_loss(&self) -> Option<Problem> {
        let options = WalkOptions::default();
        let output = Some(self.walk(&options)).filter(|it| it.problems.is_empty())?;
        let attempt = Some(self.attempt(&output)).filter(|it| it.outcome.is_ok())?;
        self.audit(&options, &output, &attempt.errors).err()
    }

    fn validate_document(&self, output: &WalkOutput) -> Vec<Problem> {
        let Some(validator) = &self.plan.validator else {
            return Vec::new();
        };
        match Document::new(output.text.as_json()) {
            Ok(document) if document.root().document_depth() > MAX_DEPTH => Vec::new(),
            Ok(document) => validator.problems(document.root()),
            Err(error) => vec![Problem::at_root(error.to_string())],
        }
    }

    fn format_problems(&self) -> Vec<Problem> {
        let problems = |checks_formats| {
            let options = WalkOptions {
                checks_formats,
                ..WalkOptions::default()
            };
            self.walk(&options).into_problems()
        };
        let mut all = problems(false);
        let known = all.len();
        problems::add_new(&mut all, problems(true));
        all.split_off(known)
    }
}
