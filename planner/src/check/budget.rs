//! Compares the workflow's call bounds with its budget, and explains the calculation.

use dw_ir::message_format::format_count;
use dw_ir::types::Count;
use dw_ir::{Diagnostic, Items, Node, Op, Profile, Severity, Span, Workflow};

use crate::plan::cost::{NodeCost, find_script_outline, sum_calls};
use crate::plan::limits::format_profile_help;
use crate::{Limits, Options, codes};

const MAX_LISTED_PHASES: usize = 6;

pub struct BudgetCheck<'a> {
    pub workflow: &'a Workflow,
    pub costs: &'a [NodeCost],
    pub calls: Count,
    pub limits: Limits,
    pub options: &'a Options,
}

impl BudgetCheck<'_> {
    /// If `has_unknown_bounds`, an unbounded call count is not reported, because it does not imply many calls.
    pub fn check_call_bounds(&self, has_unknown_bounds: bool) -> Option<Diagnostic> {
        let budget = u64::from(self.limits.max_agents);
        let (severity, needed, requirement) = match self.calls {
            Count { min, .. } if min > budget => (Severity::Error, Some(min), format!("needs at least {min} calls")),
            Count { max: Some(max), .. } if max > budget => {
                (Severity::Warning, Some(max), format!("may need {max} calls"))
            }
            Count { max: None, .. } if !has_unknown_bounds => {
                (Severity::Warning, None, "has no bound on its calls".to_owned())
            }
            _ => return None,
        };
        let declared =
            self.workflow.runtime.max_agents.as_ref().filter(|declared| declared.value == self.limits.max_agents);
        let source = match declared {
            Some(_) => "`maxAgents`".to_owned(),
            None => format!("the {} profile's `maxAgents`", self.limits.profile.name()),
        };
        let (region, costs) =
            find_script_outline(self.workflow, self.costs).unwrap_or((&self.workflow.body, self.costs));
        let phases: Vec<_> = region.nodes().zip(costs).collect();
        let weight = |calls: Count| if severity == Severity::Error { calls.min } else { calls.max.unwrap_or(u64::MAX) };
        let (largest, cost) = *phases.iter().rev().max_by_key(|(_, cost)| weight(cost.calls))?;
        let message = format!("this workflow {requirement}, and {source} is {budget}");
        let calculation = format!("`{}`: {}", largest.name.value, format_phase_calculation(largest, cost));
        let create_diagnostic = |span| Diagnostic::new(severity, codes::OVER_BUDGET, span, message);
        let diagnostic = match declared {
            Some(declared) => {
                create_diagnostic(declared.span).label("the budget").related(locate_size_source(largest), calculation)
            }
            None => create_diagnostic(locate_size_source(largest)).label(calculation),
        };
        Some(diagnostic.help(format!(
            "{}{}",
            format_phase_sum(&phases, self.calls),
            self.format_remedy(needed, declared.is_some())
        )))
    }

    fn format_remedy(&self, needed: Option<u64>, is_declared: bool) -> String {
        let Some(needed) = needed else { return "give the array that the items come from a `maxItems`".to_owned() };
        let Some(sufficient) = Profile::ALL.into_iter().find(|profile| u64::from(profile.max_agents()) >= needed)
        else {
            return "no profile allows that many, so split the work into several runs".to_owned();
        };
        let allowance = format!("the {} profile allows {}", sufficient.name(), sufficient.max_agents());
        let profile = format_profile_help(sufficient, self.options);
        match (is_declared, sufficient > self.limits.profile) {
            (false, _) => format!("{profile}, which allows {}", sufficient.max_agents()),
            (true, false) if sufficient < Profile::Fleet => format!("raise `maxAgents` to {needed}: {allowance}"),
            (true, false) => format!("remove `maxAgents`: {allowance}"),
            (true, true) => format!("remove `maxAgents` and {profile}, which allows {}", sufficient.max_agents()),
        }
    }
}

/// The location of the list or iteration limit that determines the call count of `phase`.
fn locate_size_source(phase: &Node) -> Span {
    match &phase.op {
        Op::Map(map) => match &map.items {
            Items::Literal(items) => items.span,
            Items::Select(selector) => selector.span,
            Items::Unknown => phase.span(),
        },
        Op::Loop(repeat) => repeat.max_iterations.as_ref().map_or(phase.span(), |rounds| rounds.span),
        _ => phase.span(),
    }
}

fn format_phase_calculation(phase: &Node, cost: &NodeCost) -> String {
    let verifiers = if phase.contains(|op| matches!(op, Op::Mutate(_))) { ", verifiers included" } else { "" };
    let noun = match phase.op {
        Op::Map(_) => "item",
        Op::Loop(_) => "round",
        _ => return format!("{}{verifiers}", format_count(cost.calls, "call")),
    };
    let (repeats, body_calls) = (format_count(cost.repeat_count, noun), format_count(sum_calls(&cost.body), "call"));
    format!("{repeats} × {body_calls} = {}{verifiers}", cost.calls)
}

fn format_phase_sum(phases: &[(&Node, &NodeCost)], calls: Count) -> String {
    let calling_phases: Vec<_> = phases.iter().filter(|(_, cost)| cost.calls != Count::ZERO).collect();
    if calling_phases.len() < 2 {
        return String::new();
    }
    let (listed, others) = calling_phases.split_at(calling_phases.len().min(MAX_LISTED_PHASES));
    let mut terms: Vec<_> =
        listed.iter().map(|(phase, cost)| format!("{} ({})", phase.name.value, cost.calls)).collect();
    if !others.is_empty() {
        terms.push(format!("others ({})", others.iter().map(|(_, cost)| cost.calls).sum::<Count>()));
    }
    let total: Count = calling_phases.iter().map(|(_, cost)| cost.calls).sum();
    let remark = if calls.max.is_some_and(|max| total.can_exceed(max)) { ", as some exclude others" } else { "" };
    format!("{} = {calls}{remark}; ", terms.join(" + "))
}
