//! Lowers a YAML or JSON document: its metadata, runtime settings and phases.

use dw_ir::{Approval, Condition, Diagnostic, Flow, Input, Items, Loop, Map, Node, OnError, Op, Profile, Region};
use dw_ir::{Runtime, Schedule, Scope, Spanned, SpannedValue, Workflow};
use dw_syntax::{Field, codes, grammar, validate_grammar};

use crate::agent::{Lowerer, get_declared_input, get_integer, to_spanned_string};

/// Validates and lowers the workflow document `value`, which was parsed from `source`.
///
/// Every grammar violation is added to `diagnostics`, and the affected nodes are lowered as unknown. Returns `None` if
/// the document is not a workflow or has no valid `phases` list.
pub fn lower_document(value: &SpannedValue, source: &str, diagnostics: &mut Vec<Diagnostic>) -> Option<Workflow> {
    if ["apiVersion", "kind", "phases"].iter().all(|key| value.get(key).is_none()) {
        diagnostics.push(
            Diagnostic::error(codes::MISSING_FIELD, Field::root("", value).name_span, "this file is not a workflow")
                .label("expected `apiVersion`, `kind` and `phases`")
                .help("`codex-dw new NAME` writes one to start from"),
        );
        return None;
    }
    let value = validate_grammar(Field::root("the workflow", value), &grammar::WORKFLOW, diagnostics);
    Lowerer::new(Some(source), diagnostics).lower_workflow(Field::root("the workflow", &value))
}

impl Lowerer<'_> {
    fn lower_workflow(&mut self, root: Field) -> Option<Workflow> {
        let settings = root.get("runtime");
        let runtime = settings.map_or_default(|settings| self.lower_runtime(settings));
        let schedule = match settings.and_then(|settings| settings.value.get("schedule")?.as_str()) {
            Some("dataflow") => Schedule::Dataflow,
            _ => Schedule::Sequential,
        };
        let phases = root.get("phases").filter(|phases| phases.value.as_array().is_some())?;
        let phases: Vec<_> = phases.entries().map(|phase| self.lower_phase(phase)).collect();
        // A read-only command also runs in a worktree once the sandbox has denied it a write.
        let may_use_worktree =
            |phase: &Node| phase.contains(|op| matches!(op, Op::Mutate(_) | Op::Command(_) | Op::Unknown));
        let setup = settings.and_then(|settings| settings.get("setup")).filter(|_| !runtime.setup.is_empty());
        if let Some(setup) = setup.filter(|_| !phases.iter().any(may_use_worktree)) {
            let message = "`setup` never runs, because the workflow has no writer and no command";
            let help = "it prepares the worktree of a writer or a command; for anything else, add a command phase";
            self.diagnostics.push(Diagnostic::warning(codes::IGNORED_FIELD, setup.name_span, message).help(help));
        }
        let get_metadata =
            |key| root.value.get("metadata").and_then(|fields| to_spanned_string(fields.get(key)?)).unwrap_or_default();
        Some(Workflow {
            name: get_metadata("name"),
            description: get_metadata("description").value,
            args: self.lower_schema(root, "argsSchema"),
            runtime,
            body: Region::new(Flow::Phases { schedule, result: self.lower_selector(root.get("result")) }, phases),
            composition: None,
        })
    }

    pub fn lower_runtime(&mut self, runtime: Field) -> Runtime {
        self.defaults = self.defaults.with_overrides(runtime.value);
        self.warn_about_literal_placeholders(runtime, &["model"]);
        // An invalid profile is lowered as the largest one, so that it is not also reported as too small.
        let profile = if runtime.value.is_null() { Some(runtime.value) } else { runtime.value.get("profile") };
        Runtime {
            profile: profile.map(|name| {
                Spanned::new(name.as_str().and_then(Profile::from_name).unwrap_or(Profile::Fleet), name.span)
            }),
            concurrency: get_integer(runtime.value, "concurrency"),
            max_agents: get_integer(runtime.value, "maxAgents"),
            max_tokens: get_integer(runtime.value, "maxTokens"),
            setup: self.lower_programs(runtime.get("setup")),
            setup_timeout: self.defaults.retry_policy.timeout,
        }
    }

    fn lower_phase(&mut self, phase: Field) -> Node {
        let op = self.lower_phase_op(phase).unwrap_or(Op::Unknown);
        let after =
            phase.get("after").into_iter().flat_map(Field::entries).filter_map(|name| to_spanned_string(name.value));
        Node { after: after.collect(), ..self.build_node(phase, op) }
    }

    fn lower_phase_op(&mut self, phase: Field) -> Option<Op> {
        let get_non_null = |key| phase.get(key).filter(|field| !field.value.is_null());
        let on_error = match phase.value.get("onError").and_then(SpannedValue::as_str) {
            Some("continue") => OnError::Continue,
            _ => OnError::Fail,
        };
        let build_scope = |flow, nodes| Op::Scope(Scope { body: Region::new(flow, nodes), on_error });
        Some(match phase.value.get("type")?.as_str()? {
            "agent" => build_scope(Flow::Stages, vec![self.lower_step(get_non_null("agent")?, get_declared_input)]),
            "command" => build_scope(Flow::Stages, vec![self.lower_step(get_non_null("command")?, get_declared_input)]),
            "parallel" => build_scope(
                Flow::Branches,
                get_non_null("agents")?.entries().map(|agent| self.lower_step(agent, get_declared_input)).collect(),
            ),
            "pipeline" => Op::Map(Map {
                items: self.lower_items(phase).unwrap_or(Items::Unknown),
                key: self.lower_selector(phase.get("key")),
                concurrency: get_integer(phase.value, "concurrency").map(|concurrency| concurrency.value),
                is_chain: false,
                on_error,
                body: Region::new(
                    Flow::Stages,
                    get_non_null("stages")?.entries().map(|stage| self.lower_stage(stage)).collect(),
                ),
            }),
            "loop" => Op::Loop(Loop {
                initial: get_non_null("agent")?.value.get("input").map_or_default(SpannedValue::to_value),
                max_iterations: get_integer(phase.value, "maxIterations"),
                until: self.lower_selector(phase.get("until")),
                body: Region::new(Flow::Stages, vec![self.lower_step(get_non_null("agent")?, |_| Input::Previous)]),
            }),
            _ => Op::Approval(Approval { message: self.lower_message_field(phase, "message") }),
        })
    }

    fn lower_items(&mut self, phase: Field) -> Option<Items> {
        let items = phase.get("items")?;
        let Some(literal) = items.value.as_array() else {
            return self.lower_selector(items.get("select")).map(Items::Select);
        };
        self.warn_about_literal_placeholders(phase, &["items"]);
        Some(Items::Literal(Spanned::new(literal.to_vec(), items.name_span)))
    }

    fn lower_stage(&mut self, stage: Field) -> Node {
        let mut node = self.lower_step(stage, |_| Input::Previous);
        let mut warn_if_present = |key, help| {
            if let Some(field) = stage.get(key) {
                let message = format!("{field} has no effect on a stage");
                self.diagnostics.push(Diagnostic::warning(codes::IGNORED_FIELD, field.name_span, message).help(help));
            }
        };
        warn_if_present(
            "input",
            "a stage's input is the item, or the value of the stage before; put other data in the prompt",
        );
        if let Op::Mutate(writer) = &mut node.op {
            warn_if_present("workspaceKey", "each item has a workspace of its own, which all its stages share");
            writer.workspace_key = None;
        }
        node
    }

    /// Lowers an agent or a command.
    fn lower_step(&mut self, step: Field, input: impl Fn(Field) -> Input) -> Node {
        let op = match (step.get("run"), step.get("prompt").or(step.get("outputSchema"))) {
            (Some(argv), _) => self.lower_command(argv.value, step),
            (None, Some(_)) => {
                let prompt = self.lower_message_field(step, "prompt");
                self.lower_agent(step, prompt, input(step))
            }
            (None, None) => Op::Unknown,
        };
        self.build_node(step, op)
    }

    fn build_node(&mut self, fields: Field, op: Op) -> Node {
        // The checker treats an empty name as a match for any reference that it cannot resolve.
        let unnamed = || Spanned::new(String::new(), fields.name_span);
        let when = fields.get("when").map(|when| self.lower_condition(when).unwrap_or(Condition::Unknown));
        Node { when, ..Node::new(fields.value.get("id").and_then(to_spanned_string).unwrap_or_else(unnamed), op) }
    }

    fn lower_condition(&mut self, when: Field) -> Option<Condition> {
        if when.value.as_str().is_some_and(|text| text.contains(['=', '!', '<', '>', '&']) || text.starts_with("not "))
        {
            let diagnostic = when.build_value_error("is a selector, and cannot hold an expression");
            self.diagnostics
                .push(diagnostic.help("write `{select: SELECTOR, equals: VALUE}`, or the same with `notEquals`"));
            return None;
        }
        if when.value.as_object().is_none() {
            return self.lower_selector(Some(when)).map(Condition::IsTrue);
        }
        let selector = self.lower_selector(when.get("select"))?;
        let get_operand = |key| when.value.get(key).map(|value| Spanned::new(value.to_value(), value.span));
        match get_operand("equals") {
            Some(value) => Some(Condition::Equals(selector, value)),
            None => Some(Condition::NotEquals(selector, get_operand("notEquals")?)),
        }
    }
}
