//! Read-only queries over a run's state.
//!
//! The ids of a writer's repairs, verifiers and checks are found by building them with [`NodePath`], never by parsing.

use std::collections::HashSet;

use dw_git::{Revision, Verified};
use dw_ir::NodePath;
use indexmap::IndexSet;

use crate::state::git::ChangeRecord;
use crate::state::run::RunState;

impl RunState {
    /// The rank of the call, command or approval `id` among all that have finished in any execution. `None` if it has
    /// not finished since it last started.
    pub fn get_completion_rank(&self, id: &str) -> Option<usize> {
        self.completion_ranks.get(id).copied()
    }

    /// The revision that an earlier execution gave to the script request `id`, if that view is still valid. The inner
    /// `None` is the base.
    pub fn find_script_view(&self, id: &str) -> Option<Option<Revision>> {
        self.script_views.find_earlier_view(id)
    }

    /// The ids of the stored calls, commands and approvals that `name` selects: one by its id, those of a stage or a
    /// loop, or those of a phase. A selected check or verifier also selects every verifier of its writer, because a
    /// verifier's stored answer implies that the checks before it passed.
    pub fn find_work_by_name(&self, name: &str) -> Vec<String> {
        let calls = self.calls.iter().map(|(id, call)| (id, &call.phase_id));
        let commands = self.commands.iter().map(|(id, command)| (id, &command.phase_id));
        let approvals = self.approvals.iter().map(|(id, approval)| (id, &approval.phase_id));
        let work = calls.chain(commands).chain(approvals);
        let is_prefix = name.contains('/') && !work.clone().any(|(id, _)| id == name);
        let extends_name = |id: &str| is_prefix && id.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
        let selected = work.filter(|(id, phase)| *id == name || *phase == name || extends_name(id));
        let selected: Vec<_> = selected.map(|(id, _)| id.clone()).collect();
        let verifiers: Vec<_> =
            self.list_workers_verified_by(&selected).iter().filter_map(|worker| self.find_verifier(worker)).collect();
        selected.into_iter().chain(verifiers).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// The ids of all stored repairs and of their verifiers.
    pub fn list_repair_calls(&self) -> HashSet<String> {
        let repairs = self.calls.keys().flat_map(|writer| self.iter_rounds(writer).skip(1));
        repairs.flat_map(|(worker, _)| self.list_round_calls(worker)).collect()
    }

    /// The change of `writer` that is on the integration branch although a later verification rejected it.
    pub fn find_revoked_change(&self, writer: &str) -> Option<Verified> {
        let integration = &self.git.as_ref()?.integration;
        let rejected = self.iter_rounds(writer).filter(|(_, round)| matches!(round.verdict, Some(Err(_))));
        let mut previously_accepted = rejected.filter_map(|(_, round)| round.last_accepted.as_ref());
        previously_accepted.find(|change| integration.contains_change(change)).cloned()
    }

    /// The change of the worker or mutating command `id`.
    pub fn find_change(&self, id: &str) -> Option<&ChangeRecord> {
        self.command_changes.get(id).or_else(|| self.calls.get(id)?.change.as_ref())
    }

    /// The worker id and the change of each stored round of `writer`, from round 0.
    pub(crate) fn iter_rounds(&self, writer: &str) -> impl Iterator<Item = (&str, &ChangeRecord)> + use<'_> {
        let path = NodePath::new(writer);
        let workers = (0..).map_while(move |round| self.calls.get(&path.join_round(round).to_string()));
        let command = self.command_changes.get_key_value(writer).map(|(id, change)| (id.as_str(), change));
        let rounds = workers
            .map_while(move |call| Some((call.id.as_str(), call.change.as_ref().filter(|_| command.is_none())?)));
        command.into_iter().chain(rounds)
    }

    /// `worker`, and its verifier if that is stored.
    pub(crate) fn list_round_calls(&self, worker: &str) -> impl Iterator<Item = String> + use<> {
        [worker.to_owned()].into_iter().chain(self.find_verifier(worker))
    }

    /// The workers of every round of each writer that has a check or a verifier among `ids`.
    pub(crate) fn list_workers_verified_by(&self, ids: &[String]) -> Vec<String> {
        let ids: HashSet<_> = ids.iter().collect();
        let is_affected = |(worker, _): (&str, &ChangeRecord)| {
            let path = NodePath::new(worker);
            let checks = (1..).map(|number| path.join_check(number).to_string());
            let stored_checks = checks.take_while(|id| self.commands.contains_key(id));
            stored_checks.chain(self.find_verifier(worker)).any(|id| ids.contains(&id))
        };
        let writers = self
            .calls
            .keys()
            .chain(self.command_changes.keys())
            .filter(|writer| self.iter_rounds(writer).any(is_affected));
        let workers: IndexSet<_> = writers.flat_map(|writer| self.iter_rounds(writer)).map(|(id, _)| id).collect();
        workers.into_iter().map(str::to_owned).collect()
    }

    fn find_verifier(&self, worker: &str) -> Option<String> {
        Some(NodePath::new(worker).join_verifier().to_string()).filter(|id| self.calls.contains_key(id))
    }
}
