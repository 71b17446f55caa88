//! Lowers the arguments of a script's context calls with the same grammar as a document.
//!
//! Strings from a script are literal text, never templates.

use dw_ir::{Approval, Diagnostic, Node, Op, Schema, Spanned, SpannedValue, Template, Workflow};
use dw_syntax::{Field, Reader, Rule, grammar, validate_grammar};

use crate::agent::{Lowerer, get_declared_input, to_spanned_string};

/// One call of `agent`, `command` or `approve`. The caller validates the ids and reads `phaseId` from the options.
pub struct ScriptCall<'a> {
    /// Id of the call. Missing options are reported at its span.
    pub name: Spanned<String>,
    /// An empty object if the script passed no options.
    pub options: &'a SpannedValue,
}

impl ScriptCall<'_> {
    /// Lowers `agent()` to a call node, or to a writer if the options have `mode: mutating`.
    pub fn lower_agent(self, prompt: Template, diagnostics: &mut Vec<Diagnostic>) -> Node {
        let options = self.validate_options(&grammar::SCRIPT_AGENT, diagnostics);
        let agent = Field::root("the options", &options);
        Node::new(self.name, Lowerer::new(None, diagnostics).lower_agent(agent, prompt, get_declared_input(agent)))
    }

    /// Validates `argv` and the options, and lowers `command()` to a command node, or to a writer with `mode: mutating`.
    pub fn lower_command(self, argv: &SpannedValue, diagnostics: &mut Vec<Diagnostic>) -> Node {
        let argv = validate_grammar(Field::root("the command", argv), &Rule::Argv, diagnostics);
        let options = self.validate_options(&grammar::SCRIPT_COMMAND, diagnostics);
        Node::new(self.name, Lowerer::new(None, diagnostics).lower_command(&argv, Field::root("the options", &options)))
    }

    /// Validates the options, and lowers `approve()` to an approval node.
    pub fn lower_approval(self, message: Template, diagnostics: &mut Vec<Diagnostic>) -> Node {
        self.validate_options(&grammar::SCRIPT_APPROVAL, diagnostics);
        Node::new(self.name, Op::Approval(Approval { message }))
    }

    fn validate_options(&self, rule: &Rule, diagnostics: &mut Vec<Diagnostic>) -> SpannedValue {
        let mut options = Field::root("the options", self.options);
        options.name_span = self.name.span;
        validate_grammar(options, rule, diagnostics)
    }
}

/// Validates a script's `meta`, and copies its name, description, argument schema and runtime settings to `workflow`.
///
/// An invalid or computed `name` or `argsSchema` leaves that field of `workflow` unchanged.
pub fn lower_script_meta(workflow: &mut Workflow, meta: &SpannedValue, diagnostics: &mut Vec<Diagnostic>) {
    let unvalidated = Field::root("`meta`", meta);
    let meta = validate_grammar(unvalidated, &grammar::SCRIPT_META, diagnostics);
    if let Some(name) = meta.get("name").and_then(to_spanned_string) {
        workflow.name = name;
    }
    workflow.description = meta.get("description").and_then(to_spanned_string).unwrap_or_default().value;
    // The `argsSchema` of a script may be empty, unlike that of a document.
    if let Some(schema) = unvalidated.get("argsSchema").filter(|schema| !schema.value.contains_computed())
        && (Reader { diagnostics }).read_object(schema).is_some()
    {
        workflow.args = Schema::new(schema.value.clone(), schema.name_span);
    }
    workflow.runtime = Lowerer::new(None, diagnostics).lower_runtime(unvalidated.with_value(&meta));
}
