//! Reads arguments that one pass could not: walks them, and has the Rust type read the result.

use super::plan::Plan;
use super::problems::{self, Problem};
use super::reader::{Arguments, Attempt, Reader};
use super::walk::{self, Aliases, Draft, Instructions};
use crate::wire::json::JsonBuffer;
use crate::wire::json::{Document, JsonRef, MAX_DEPTH};

pub(super) struct SecondPass<'a> {
    pub plan: &'a Plan,
    /// The plan that the Rust type's own schema gives, where `plan` is from one that the author wrote.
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
        let instructions = Instructions {
            has_own_readers: self.reader.write_back.is_some(),
            ..Instructions::default()
        };
        let draft = self.walk(&instructions);
        let broken = self.check_whole(&draft);
        let mut problems = if draft.has_definite_problems() || !broken.is_empty() {
            let mut problems = draft.into_problems();
            problems::add_new(&mut problems, broken);
            problems
        } else {
            match self.read_with_own_readers(instructions, draft) {
                Ok(arguments) => return Ok(arguments),
                Err(problems) => problems,
            }
        };
        // The call has failed, so formats are worth checking. They say more than a parser's message.
        if self.plan.has_formats() {
            let mut with_formats = self.misformatted();
            let is_explained = |it: &Problem| {
                with_formats
                    .iter()
                    .any(|own| own.path.starts_with(&it.path))
            };
            problems.retain(|problem| !problem.is_from_reader || !is_explained(problem));
            problems::add_new(&mut problems, with_formats.drain(..));
        }
        Err(problems)
    }

    pub fn walk(&self, instructions: &Instructions) -> Draft {
        walk::run(self.plan, self.arguments, instructions, &self.aliases)
    }

    /// Has the Rust type read a draft, which goes by its own plan for where flattened members belong.
    pub fn attempt(&self, draft: &Draft) -> Attempt {
        let plan = self.own_plan.unwrap_or(self.plan);
        self.reader
            .read_checked(plan, draft.text.as_json(), &draft.numbers)
    }

    /// The value that a draft gives, unless serde refuses it or would lose part of it.
    pub fn read(&self, instructions: &Instructions, draft: &Draft) -> Result<Arguments, Problem> {
        let Some(own_plan) = self.own_plan else {
            return self.read_and_audit(instructions, draft);
        };
        let text = draft.text.as_json();
        let document = Document::new(text).map_err(|error| Problem::at_root(error.to_string()))?;
        let own = SecondPass::new(own_plan, self.reader, document.root());
        let arguments = self
            .attempt(draft)
            .outcome
            .map_err(|refusal| refusal.locate(text))?;
        own.misreading().map_or(Ok(arguments), Err)
    }

    fn read_and_audit(
        &self,
        instructions: &Instructions,
        draft: &Draft,
    ) -> Result<Arguments, Problem> {
        let Attempt { outcome, failures } = self.attempt(draft);
        let arguments = outcome.map_err(|refusal| refusal.locate(draft.text.as_json()))?;
        self.audit(instructions, draft, &failures)
            .map(|()| arguments)
    }

    /// What serde would lose or read another way, if it reads these valid arguments at all.
    pub fn misreading(&self) -> Option<Problem> {
        let instructions = Instructions::default();
        let draft = Some(self.walk(&instructions)).filter(|it| it.problems.is_empty())?;
        let attempt = Some(self.attempt(&draft)).filter(|it| it.outcome.is_ok())?;
        self.audit(&instructions, &draft, &attempt.failures).err()
    }

    fn check_whole(&self, draft: &Draft) -> Vec<Problem> {
        let Some(validator) = &self.plan.whole else {
            return Vec::new();
        };
        match Document::new(draft.text.as_json()) {
            Ok(document) if document.root().document_depth() > MAX_DEPTH => Vec::new(),
            Ok(document) => validator.problems(document.root()),
            Err(error) => vec![Problem::at_root(error.to_string())],
        }
    }

    fn misformatted(&self) -> Vec<Problem> {
        let problems = |checks_formats| {
            let instructions = Instructions {
                checks_formats,
                ..Instructions::default()
            };
            self.walk(&instructions).into_problems()
        };
        let mut all = problems(false);
        let known = all.len();
        problems::add_new(&mut all, problems(true));
        all.split_off(known)
    }
}
