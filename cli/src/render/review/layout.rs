//! Computes the SVG layout of a plan's phases, in pixels. Each phase is in a row below all of its dependencies.

use dw_ir::Edge;
use dw_ir::message_format::truncate_text;
use dw_planner::summary::{PlanSummary, Step, StepKind};

use super::describe::format_caption;

const BOX_WIDTH: usize = 340;
const LINE_HEIGHT: usize = 19;
const PADDING: usize = 12;
const GAP: usize = 36;
const MAX_LINE_CHARS: usize = 43;
const MAX_LISTED_STEPS: usize = 8;
/// A plan with more phases gets no graph, because the list of phases is easier to read.
const MAX_PHASES: usize = 200;

pub struct GraphLayout {
    pub width: usize,
    pub height: usize,
    pub boxes: Vec<PhaseBox>,
    pub edges: Vec<EdgePath>,
}

pub struct PhaseBox {
    pub id: String,
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
    pub has_writer: bool,
    /// Each line of text with the y offset of its baseline.
    pub lines: Vec<(usize, String)>,
}

pub struct EdgePath {
    pub path: String,
    pub is_data_edge: bool,
}

pub fn compute_layout(summary: &PlanSummary) -> Option<GraphLayout> {
    if !(1..=MAX_PHASES).contains(&summary.phases.len()) {
        return None;
    }
    let rows = assign_rows(summary);
    let mut boxes: Vec<_> = summary.phases.iter().map(build_phase_box).collect();
    let phases_in_row =
        |row| rows.iter().enumerate().filter(move |(_, phase_row)| **phase_row == row).map(|(phase, _)| phase);
    let row_count = rows.iter().max().map_or(0, |last| last + 1);
    let columns = (0..row_count).map(|row| phases_in_row(row).count()).max().unwrap_or(1);
    let (right, mut y) = (columns * (BOX_WIDTH + GAP) - GAP + PADDING, PADDING);
    for row in 0..row_count {
        let margin = (columns - phases_in_row(row).count()) * (BOX_WIDTH + GAP) / 2;
        for (column, phase) in phases_in_row(row).enumerate() {
            (boxes[phase].x, boxes[phase].y) = (PADDING + margin + column * (BOX_WIDTH + GAP), y);
        }
        y += phases_in_row(row).map(|phase| boxes[phase].height).max().unwrap_or(0) + GAP;
    }
    let mut width = right + PADDING;
    let mut edges = Vec::new();
    for edge in &summary.edges {
        let (from, to, row_distance) = (&boxes[edge.from], &boxes[edge.to], rows[edge.to] - rows[edge.from]);
        let path = if row_distance == 1 {
            let (x1, y1, x2, y2) = (from.x + BOX_WIDTH / 2, from.y + from.height, to.x + BOX_WIDTH / 2, to.y);
            format!("M{x1},{y1} V{} C{x1},{1} {x2},{1} {x2},{2} V{y2}", y2 - GAP, y2 - GAP / 2, y2 - 8)
        } else {
            // The edge runs along the gaps between rows and to the right of all boxes, so that it crosses no box.
            let detour_x = right + 14 * row_distance.min(8);
            width = width.max(detour_x + PADDING);
            let detour_y =
                phases_in_row(rows[edge.from] + 1).map(|phase| boxes[phase].y).next().unwrap_or(to.y) - GAP + 10;
            let (x1, x2) = (from.x + BOX_WIDTH - GAP, to.x + BOX_WIDTH - GAP);
            format!("M{x1},{} V{detour_y} H{detour_x} V{} H{x2} V{}", from.y + from.height, to.y - 16, to.y)
        };
        edges.push(EdgePath { path, is_data_edge: edge.kind == Edge::Data });
    }
    Some(GraphLayout { width, height: y - GAP + PADDING, boxes, edges })
}

/// Returns the row index of each phase.
fn assign_rows(PlanSummary { phases, edges, .. }: &PlanSummary) -> Vec<usize> {
    let mut rows = vec![0; phases.len()];
    // `after` can name a later phase, so several passes may be needed. The loop terminates because the checker rejects
    // cycles.
    while let Some(first) = edges.iter().position(|edge| rows[edge.to] <= rows[edge.from]) {
        edges[first..].iter().for_each(|edge| rows[edge.to] = rows[edge.to].max(rows[edge.from] + 1));
    }
    rows
}

fn build_phase_box(phase: &Step) -> PhaseBox {
    let steps = phase.list_reachable_steps();
    let leaves: Vec<_> = steps.iter().skip(1).filter(|step| step.steps.is_empty()).collect();
    let mut lines = vec![phase.id.clone(), format_caption(phase)];
    lines.extend(leaves.iter().take(MAX_LISTED_STEPS).map(|step| format!("▸ {}  {}", step.id, format_caption(step))));
    lines.extend(
        leaves
            .len()
            .checked_sub(MAX_LISTED_STEPS)
            .filter(|hidden_count| *hidden_count > 0)
            .map(|hidden_count| format!("and {hidden_count} more")),
    );
    let position_line = |(index, line): (usize, &String)| {
        (PADDING / 2 + (index + 1) * LINE_HEIGHT, truncate_text(line, MAX_LINE_CHARS))
    };
    PhaseBox {
        id: phase.id.clone(),
        x: 0,
        y: 0,
        width: BOX_WIDTH,
        height: lines.len() * LINE_HEIGHT + PADDING * 3 / 2,
        has_writer: steps.iter().any(|step| step.kind == StepKind::Writer),
        lines: lines.iter().enumerate().map(position_line).collect(),
    }
}
