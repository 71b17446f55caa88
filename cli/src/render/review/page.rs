//! Renders a plan or a run as a self-contained HTML page. The page has no script, and the template escapes every value.

use askama::Template;
use dw_journal::RunState;
use dw_planner::summary::Step;

use super::Review;
use super::describe::{self, Property, Visibility};
use super::layout::{GraphLayout, compute_layout};
use super::run::RunView;
use crate::error::Result;
use crate::render::terminal::escape_control_characters;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    name: &'a str,
    plan: Option<PlanView<'a>>,
    run: Option<RunView<'a>>,
}

struct PlanView<'a> {
    description: &'a str,
    summary: Vec<Property>,
    graph: Option<GraphLayout>,
    /// For each phase, its own row followed by the rows of its descendants in pre-order.
    phases: Vec<Vec<StepRow<'a>>>,
}

struct StepRow<'a> {
    id: &'a str,
    depth: usize,
    heading: String,
    properties: Vec<Property>,
    details: Vec<Property>,
}

pub fn render_plan_page(review: &Review) -> Result<String> {
    render_page(&Page { name: &review.summary.name, plan: Some(PlanView::new(review)), run: None })
}

/// If `review` is `None`, the page has no graph and no list of phases.
pub fn render_run_page(state: &RunState, review: Option<&Review>, diff: &str) -> Result<String> {
    render_page(&Page {
        name: &state.settings.workflow.name,
        plan: review.map(PlanView::new),
        run: Some(RunView::new(state, diff)),
    })
}

/// Control characters are escaped, because bidirectional controls also reorder text in a browser.
fn render_page(page: &Page) -> Result<String> {
    Ok(escape_control_characters(&page.render()?.replace("\r\n", "\n")).into_owned())
}

impl<'a> PlanView<'a> {
    fn new(review: &'a Review) -> Self {
        let plan = &review.summary;
        let mut summary = describe::describe_plan(review);
        summary.extend(review.resume.iter().flat_map(describe::describe_resume));
        Self {
            description: &plan.description,
            summary,
            graph: compute_layout(plan),
            phases: plan.phases.iter().chain(&plan.components).map(|phase| build_step_rows(phase, 0)).collect(),
        }
    }
}

fn build_step_rows(step: &Step, depth: usize) -> Vec<StepRow<'_>> {
    let (details, properties) =
        describe::describe_step(step).into_iter().partition(|property| property.visibility == Visibility::Verbose);
    let row = StepRow { id: &step.id, depth, heading: describe::format_heading(step), properties, details };
    [row].into_iter().chain(step.steps.iter().flat_map(|step| build_step_rows(step, depth + 1))).collect()
}
