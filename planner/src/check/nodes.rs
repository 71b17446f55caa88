//! The checker's traversal: one pass in declaration order that infers each node's output type and cost.
//!
//! Each region is checked with the semantics that the executor gives its [`Flow`], at any depth of nesting.

use std::collections::{HashMap, HashSet};

use dw_ir::types::{Case, Count, Kind, Origin, Type};
use dw_ir::{
    Call, Condition, Diagnostic, Flow, Input, Loop, Node, NodePath, OnError, Op, Producer, Region, Scope, Selector,
    Severity, Span, SpannedValue, Template,
};
use serde_json::Value;

use super::environment::{Binding, Reachability, TypeEnvironment};
use super::ids;
use super::missing_field::Usage;
use super::phase_table::PhaseTable;
use super::schemas::{Purpose, SchemaCache};
use super::select::create_value_type;
use super::trace::Guard;
use crate::codes;
use crate::plan::cost::NodeCost;

pub struct Checker<'a, 'd> {
    pub diagnostics: &'d mut Vec<Diagnostic>,
    pub schemas: SchemaCache,
    /// The exact type of the run's arguments if they are known, else `declared_args`.
    pub args: Type,
    pub declared_args: Type,
    /// The templates of `runtime.setup`, which are rendered in the environment of each writer.
    pub setup: Vec<&'a Template>,
    /// The innermost phase region, which `outputs` refers to.
    pub phases: PhaseTable<'a>,
    /// The output types of the phases in `phases` that have been checked.
    pub outputs: Vec<Binding<'a>>,
    /// The phase regions that enclose `phases`. Selectors cannot read them; they only improve help text.
    pub enclosing_phases: Vec<PhaseTable<'a>>,
    /// Caches the rendered length of each argument placeholder, by selector and filter.
    pub argument_lengths: HashMap<String, u64>,
    /// The selectors that have a diagnostic. A selector that YAML aliases share is reported once.
    pub reported_selectors: HashSet<(Span, Severity)>,
    /// The number of type cases that all selector traces have visited.
    pub traced_case_count: usize,
    /// Whether some count is unbounded only because its bound could not be analysed.
    pub has_unknown_bounds: bool,
    /// Whether the current node is in a script's outline, which has no selectors and whose ids the frontend checks.
    pub in_script: bool,
}

impl<'a, 'd> Checker<'a, 'd> {
    pub fn new(diagnostics: &'d mut Vec<Diagnostic>) -> Self {
        Self {
            diagnostics,
            schemas: SchemaCache::default(),
            args: Type::unknown(),
            declared_args: Type::unknown(),
            setup: Vec::new(),
            phases: PhaseTable::default(),
            outputs: Vec::new(),
            enclosing_phases: Vec::new(),
            argument_lengths: HashMap::new(),
            reported_selectors: HashSet::new(),
            traced_case_count: 0,
            has_unknown_bounds: false,
            in_script: false,
        }
    }

    /// Checks the body of a workflow or component, and returns the cost of each phase.
    pub fn check_root_region(&mut self, region: &'a Region) -> Vec<NodeCost> {
        ids::check_unique_names(region, "phases", self.diagnostics);
        self.check_region(region, &TypeEnvironment::default()).1
    }

    /// Returns the type of the region's value and the cost of each node. Does not check ids.
    pub fn check_region(&mut self, region: &'a Region, environment: &TypeEnvironment<'a>) -> (Type, Vec<NodeCost>) {
        match region.flow() {
            Flow::Phases { result, .. } => self.check_phases(region, result.as_ref(), environment),
            Flow::Branches => self.check_branches(region, OnError::Fail, Span::default(), environment),
            Flow::Stages | Flow::Choice => self.check_stages(region, environment),
        }
    }

    /// Checks the operation of `node`, ignoring its `when`.
    pub fn check_operation(&mut self, node: &'a Node, environment: &TypeEnvironment<'a>) -> (Type, NodeCost) {
        self.check_templates(node, environment);
        match &node.op {
            Op::Call(call) => (self.check_call(call, Purpose::Answer, environment), NodeCost::for_leaf(Count::ONE)),
            Op::Mutate(mutate) => {
                if let Some(verifier) = &mutate.verifier {
                    self.check_call(verifier, Purpose::Verdict, environment);
                }
                let output = match &mutate.worker {
                    Producer::Agent(call) => self.check_call(call, Purpose::Answer, environment),
                    Producer::Command(command) => create_command_type(command.allow_failure, node.span()),
                };
                let round_count = Count::between(1, 1 + u64::from(mutate.repairs));
                (output, NodeCost::for_leaf(Count::exactly(node.list_calls().len() as u64) * round_count))
            }
            Op::Command(command) => {
                (create_command_type(command.allow_failure, node.span()), NodeCost::for_leaf(Count::ZERO))
            }
            Op::Approval(_) => {
                let approved = create_value_type(true, node.span(), Origin::Allowed);
                (Type::record([("approved", approved)]), NodeCost::for_leaf(Count::ZERO))
            }
            Op::Scope(scope) => self.check_scope(node, scope, environment),
            Op::Map(map) => self.check_pipeline(node, map, environment),
            Op::Loop(repeat) => self.check_loop(node, repeat, environment),
            Op::Recover(recover) => {
                let mut inner = environment.enter_body(node);
                inner.input = Some(Type::unknown().into());
                inner.reachability = inner.reachability.max(Reachability::Possible);
                let (_, body) = self.check_region(&recover.body, &inner);
                (Type::unknown(), NodeCost::for_body(Count::between(0, 1), body))
            }
            Op::Validate(validate) => {
                self.check_selector(&validate.value, Usage::Field, environment);
                self.schemas.check_schema(&validate.schema, Purpose::Internal, self.diagnostics);
                (Type::unknown(), NodeCost::for_leaf(Count::ZERO))
            }
            Op::Script(script) => {
                self.in_script = true;
                let (_, body) = self.check_region(&script.outline, environment);
                self.in_script = false;
                (Type::unknown(), NodeCost::for_body(Count::ONE, body))
            }
            Op::Unknown => {
                self.has_unknown_bounds = true;
                (Type::unknown(), NodeCost::for_leaf(Count::ANY))
            }
        }
    }

    fn check_call(&mut self, call: &Call, purpose: Purpose, environment: &TypeEnvironment) -> Type {
        if let Input::Record(fields) = &call.input {
            for (_, selector) in fields {
                self.check_selector(selector, Usage::Defaulted, environment);
            }
        }
        self.check_prompt(call, environment);
        self.check_output_schema(call, purpose)
    }

    fn check_output_schema(&mut self, call: &Call, purpose: Purpose) -> Type {
        // With an output mapping, the frontend generated the schema, which describes the wrapper and not the value.
        if call.output_mapping.is_some() {
            return Type::unknown();
        }
        self.schemas.check_schema(&call.output, purpose, self.diagnostics)
    }

    fn check_scope(&mut self, node: &Node, scope: &'a Scope, environment: &TypeEnvironment<'a>) -> (Type, NodeCost) {
        let has_unique_names = self.check_ids(&scope.body, "agents of one phase", &[NodePath::default()]);
        let inner = environment.enter_body(node);
        let (output, body) = match scope.body.flow() {
            Flow::Branches => self.check_branches(&scope.body, scope.on_error, node.span(), &inner),
            Flow::Phases { .. } | Flow::Stages => self.check_region(&scope.body, &inner),
            Flow::Choice => {
                let (_, body) = self.check_region(&scope.body, &inner);
                let calls = body.iter().map(|arm| arm.calls).fold(Count::ZERO, Count::union);
                return (Type::unknown(), NodeCost { body, ..NodeCost::for_leaf(calls) });
            }
        };
        (if has_unique_names { output } else { Type::unknown() }, NodeCost::for_body(Count::ONE, body))
    }

    /// Checks that the nodes of `region` have unique names, and unique ids under all of `parents`. Returns whether the
    /// names are unique. `noun` describes the nodes in the message, unless they are phases.
    pub fn check_ids(&mut self, region: &Region, noun: &str, parents: &[NodePath]) -> bool {
        if self.in_script {
            return true;
        }
        let noun = if matches!(region.flow(), Flow::Phases { .. }) { "phases" } else { noun };
        let has_unique_names = ids::check_unique_names(region, noun, self.diagnostics);
        if has_unique_names {
            ids::check_unique_call_ids(region, parents, self.diagnostics);
        }
        has_unique_names
    }

    /// Checks a DAG of phases under a new, empty `outputs`. Every other root is inherited from `environment`.
    fn check_phases(
        &mut self,
        region: &'a Region,
        result: Option<&Selector>,
        environment: &TypeEnvironment<'a>,
    ) -> (Type, Vec<NodeCost>) {
        self.enclosing_phases.push(std::mem::replace(&mut self.phases, PhaseTable::new(region)));
        let enclosing_outputs = std::mem::take(&mut self.outputs);
        self.phases.check_order(region, &self.enclosing_phases, self.diagnostics);
        let mut costs = Vec::with_capacity(region.nodes().len());
        for phase in region.nodes() {
            let when_span = phase.when.as_ref().and_then(Condition::selector).map_or(phase.span(), |when| when.span);
            let skipped = create_value_type(Value::Null, when_span, Origin::Skipped { is_certain: true });
            let (output, cost) = self.check_conditional_node(phase, environment, &skipped);
            self.outputs.push(output);
            costs.push(cost);
        }
        let output = match result {
            Some(result) => self.check_selector(result, Usage::Field, environment),
            None => self.outputs.last().map_or_else(Type::unknown, |last| last.narrow_by_guards(&environment.guards)),
        };
        self.phases = self.enclosing_phases.pop().unwrap_or_default();
        self.outputs = enclosing_outputs;
        (output, costs)
    }

    /// `span` locates the `{ok, value, error}` wrapper that [`OnError::Continue`] adds.
    fn check_branches(
        &mut self,
        region: &'a Region,
        on_error: OnError,
        span: Span,
        environment: &TypeEnvironment<'a>,
    ) -> (Type, Vec<NodeCost>) {
        let inner = environment.clone().with_error_policy(on_error);
        let (mut fields, mut costs) = (Vec::new(), Vec::new());
        for branch in region.nodes() {
            let (output, mut cost) = self.check_conditional_node(branch, &inner, &Type::unknown());
            fields.push((branch.name.as_str(), apply_error_policy(output.unconditional, on_error, span)));
            if on_error == OnError::Continue {
                cost.calls.min = self.count_calls_before_failure(branch, &cost);
            }
            costs.push(cost);
        }
        let has_valid_names = fields.iter().all(|(name, _)| !name.is_empty());
        (if has_valid_names { Type::record(fields) } else { Type::unknown() }, costs)
    }

    /// Checks nodes that run in order, each passing its output to the next as `input`.
    fn check_stages(&mut self, region: &'a Region, environment: &TypeEnvironment<'a>) -> (Type, Vec<NodeCost>) {
        let mut environment = environment.clone();
        let mut costs = Vec::with_capacity(region.nodes().len());
        for stage in region.nodes() {
            let input = environment.input.as_ref().map_or_else(Type::unknown, |input| input.unconditional.clone());
            let (output, cost) = self.check_conditional_node(stage, &environment, &input);
            environment.bind_input(output);
            costs.push(cost);
        }
        (environment.input.map_or_else(Type::unknown, |output| output.unconditional), costs)
    }

    /// The minimum number of calls that `node` makes if it fails at its first call.
    fn count_calls_before_failure(&self, node: &Node, cost: &NodeCost) -> u64 {
        let first_call_count = match node.body() {
            // A mutating command can fail before its verifier is called.
            None => u64::from(node.get_command().is_none()),
            // A script can throw before the first call of a block.
            Some(_) if self.in_script => 0,
            Some(body) => self.count_region_calls_before_failure(body, &cost.body),
        };
        cost.calls.min.min(first_call_count)
    }

    /// The minimum number of calls that `region` makes if its first node fails.
    pub fn count_region_calls_before_failure(&self, region: &Region, costs: &[NodeCost]) -> u64 {
        let first = region.nodes().zip(costs).next().filter(|(node, _)| node.after.is_empty());
        first.map_or(0, |(node, cost)| self.count_calls_before_failure(node, cost))
    }

    fn check_loop(&mut self, node: &Node, repeat: &'a Loop, environment: &TypeEnvironment<'a>) -> (Type, NodeCost) {
        let max_iterations = repeat.max_iterations.as_deref().copied();
        let iteration_count = Count { min: 1, max: max_iterations.map(u64::from) };
        self.has_unknown_bounds |= max_iterations.is_none();
        // The ids of a single step differ in their iteration number, so only a body of several steps can collide.
        if repeat.body.nodes().len() > 1 && !self.in_script {
            let iterations = (0..max_iterations.unwrap_or(1)).map(|number| NodePath::default().join_iteration(number));
            self.check_ids(&repeat.body, "stages of one loop", &iterations.collect::<Vec<_>>());
        }

        let previous = self.predict_iteration_output(&repeat.body);
        let initial = create_value_type(repeat.initial.clone(), node.span(), Origin::FirstIteration);
        let input = Type::union([initial].into_iter().chain(iteration_count.can_exceed(1).then_some(previous)));
        let mut inner = environment.enter_body(node);
        inner.input = Some(input.into());
        inner.in_loop = true;
        let (output, body) = self.check_region(&repeat.body, &inner);
        // Any iteration may be the last, so no value of the body is certain to be the loop's output.
        let output = output.to_uncertain();
        if let Some(until) = &repeat.until {
            self.check_until(until, &output, environment.reachability);
        }
        (output, NodeCost::for_body(iteration_count, body))
    }

    /// The type that one iteration passes to the next, which is needed before `body` is checked. It is known only if the
    /// output of a call always ends the iteration.
    fn predict_iteration_output(&mut self, body: &Region) -> Type {
        let Some(last) = body.nodes().next_back() else { return Type::unknown() };
        let Some(call) = last.get_answering_call() else { return Type::unknown() };
        let output = self.check_output_schema(call, Purpose::Answer);
        // A skipped stage yields its input, which for the only stage is already part of the loop's `input` type.
        let ends_iteration = matches!(body.flow(), Flow::Stages) && (last.when.is_none() || body.nodes().len() == 1);
        if ends_iteration { output } else { Type::unknown() }
    }

    fn check_until(&mut self, until: &Selector, output: &Type, reachability: Reachability) {
        let selected = self.check_relative_selector(until, output.clone(), "the agent's output", reachability);
        let value = SpannedValue::from_value(&true.into(), until.span);
        let guard = Guard { selector: until, value, is_equal: true, binding_depth: 0 };
        // Every value other than `true` continues the loop, so a type that also allows other kinds is valid.
        if !selected.can_be(Kind::Boolean) {
            self.check_kind("until", until, &selected, &[Kind::Boolean], reachability);
        } else if !guard.can_evaluate_to(true, &selected) {
            let message = format!("`{until}` can never be true, so the loop never ends");
            let diagnostic = Diagnostic::error(codes::WRONG_TYPE, until.span, message);
            self.diagnostics.push(diagnostic.help("declare it as a plain boolean"));
        }
    }
}

/// The type of a branch or item whose successful output is `output`: under [`OnError::Continue`], `{ok, value, error}`.
pub fn apply_error_policy(output: Type, on_error: OnError, span: Span) -> Type {
    if on_error == OnError::Fail {
        return output;
    }
    let create_outcome = |ok: bool, value, error| {
        Type::record([("ok", create_value_type(ok, span, Origin::Allowed)), ("value", value), ("error", error)])
    };
    Type::union([
        create_outcome(true, output.to_uncertain(), Case::Scalar(Kind::Null).into()),
        create_outcome(false, create_value_type(Value::Null, span, Origin::Failed), Case::Scalar(Kind::String).into()),
    ])
}

fn create_command_type(allow_failure: bool, span: Span) -> Type {
    let scalar = |kind| Type::from(Case::Scalar(kind));
    let (ok, exit_code) = match allow_failure {
        true => (scalar(Kind::Boolean), scalar(Kind::Integer)),
        false => (create_value_type(true, span, Origin::Allowed), create_value_type(0, span, Origin::Allowed)),
    };
    let text = scalar(Kind::String);
    Type::record([("ok", ok), ("exitCode", exit_code), ("stdout", text.clone()), ("stderr", text)])
}
