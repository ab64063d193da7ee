//! Random histories against a model of the agents' transcripts, and the rules that such a test does not pin down.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use hansard_harnesses::headless::{Ask, Choice, Decision};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::projects::board::Place;
use crate::runs::{CoordinatorState, ThreadState};

const LIMITS: Limits = Limits { helpers_are_on: true, budget: 32, depth: 3, slots: 4 };

/// A machine with workers and agents around it.
struct World {
    machine: Machine,
    limits: Limits,
    /// Each message as often as an agent has got it, by run.
    transcripts: BTreeMap<Id, Vec<Id>>,
    /// Every message there has been, and those that the rules allow to be dropped.
    posted: BTreeMap<Id, Message>,
    discarded: BTreeSet<Id>,
}

impl World {
    fn new(limits: Limits, crews: usize) -> World {
        let (machine, transcripts, posted, discarded) = Default::default();
        let mut world = World { machine, limits, transcripts, posted, discarded };
        (0..crews).for_each(|crew| _ = world.machine.found_crew(Place { key: crew.to_string(), folder: None }));
        world
    }

    fn apply<T>(&mut self, command: impl FnOnce(&mut Machine) -> T) -> T {
        let answer = command(&mut self.machine);
        self.machine.settle(self.limits);
        self.posted.extend(self.machine.outbox.clone());
        answer
    }

    /// For the commands that may drop the messages of the runs that they name.
    fn dropping(&mut self, top: Id, command: impl FnOnce(&mut Machine)) {
        let tree: Vec<_> = self.machine.below(top).iter().map(|run| run.id).chain([top]).collect();
        let exposed = self.machine.outbox.values().filter(|message| tree.contains(&message.to));
        let exposed: Vec<_> = exposed.map(|message| message.id).collect();
        self.apply(command);
        let is_dropped = |id: &Id| self.machine.outbox.get(id).is_none_or(|message| message.is_discarded);
        self.discarded.extend(exposed.into_iter().filter(is_dropped));
    }

    fn running(&self) -> Vec<(Id, Id)> {
        let turns = self.machine.runs.values().filter_map(|run| Some((run.id, run.turn.as_ref()?)));
        turns.filter(|(_, turn)| turn.started_at.is_some()).map(|(run, turn)| (run, turn.id)).collect()
    }

    fn begin(&mut self, run: Id) {
        let turn = self.machine.runs[&run].turn.as_ref().expect("it has a slot").id;
        let first = self.machine.queued(run).next().expect("a turn is for a message").id;
        let started = self.apply(|machine| machine.begin(run, turn, String::new())).expect("it is admitted");
        assert_eq!(started.messages[0].id, first);
        assert!(
            self.apply(|machine| machine.begin(run, turn, String::new())).is_none(),
            "a job that comes twice runs once"
        );
    }

    fn start(&mut self, parent: Id) -> Result<Id, Refusal> {
        let (helper, limits) =
            (NewHelper { task: "Prune".into(), source: "any".into(), choice: Choice::default() }, self.limits);
        self.apply(|machine| machine.start_helper(parent, helper, limits, None))
    }

    /// The agent has got the first `arrived` of the messages that its turn was given.
    fn end(&mut self, run: Id, ending: Ending, arrived: usize) {
        let (turn, sent) = (self.machine.runs[&run].turn.as_ref().unwrap().id, self.machine.sent(run).take(arrived));
        let received: Vec<_> = sent.map(|message| message.id).collect();
        // A stop can come too late for a message.
        self.discarded.retain(|id| !received.contains(id));
        self.transcripts.entry(run).or_default().extend(&received);
        self.apply(|machine| machine.end(run, turn, ending, &received));
    }

    fn complete(&mut self, run: Id) {
        self.end(run, Ending::Completed(Some(format!("from {run}"))), usize::MAX);
    }

    fn send(&mut self, to: Id) -> Id {
        self.apply(|machine| machine.send(Actor::User, to, "Go", false)).unwrap()
    }

    fn stop(&mut self, actor: Actor, id: Id) {
        let before = self.machine.clone();
        let above = Vec::from_iter(std::iter::successors(before.runs[&id].parent, |id| before.runs[id].parent));
        let may = match actor {
            Actor::User => !above.is_empty(),
            Actor::Run(own) => above.contains(&own) && before.runs[&own].is_live(),
        };
        self.dropping(id, |machine| assert_eq!(machine.stop(actor, id).is_ok(), may));
        if may {
            let machine = &self.machine;
            let mut tree = machine.below(id).into_iter().chain(machine.run(id));
            assert!(tree.all(|run| !run.is_live() && !machine.is_open(run)));
            let told = |machine: &Machine| {
                machine.queued(above[0]).filter(|message| message.from == Sender::ResultOf(id)).count()
            };
            let is_owed = before.is_open(&before.runs[&id]) && actor != Actor::Run(above[0]);
            assert_eq!(told(machine), told(&before) + usize::from(is_owed));
        }
    }

    fn step(&mut self, (what, pick, flag): (u8, usize, bool)) {
        let one_of = |ids: Vec<Id>| ids.get(pick % ids.len().max(1)).copied();
        let any = one_of(self.machine.runs.keys().copied().collect()).unwrap();
        let (crew, running) =
            (self.machine.runs[&any].crew, one_of(self.running().into_iter().map(|(run, _)| run).collect()));
        let admitted = one_of(self.machine.admitted().into_iter().map(|(run, _)| run).collect());
        let actor = running.filter(|_| flag).map_or(Actor::User, Actor::Run);
        match (what, running) {
            (0..=2, _) => drop(self.apply(|machine| machine.send(Actor::User, crew, "Go", flag))),
            (3, _) => drop(self.apply(|machine| machine.send(actor, any, "More", pick % 3 == 0))),
            (4..=11, _) => admitted.into_iter().for_each(|run| self.begin(run)),
            (12..=17, Some(run)) => drop(self.start(run)),
            (18..=22, Some(run)) => self.complete(run),
            (23, Some(run)) => self.end(run, Ending::Failed("no".into()), pick % 3),
            (24, _) => self
                .running()
                .into_iter()
                .for_each(|(run, _)| self.end(run, Ending::CutOff("crash".into()), (pick + run as usize) % 3)),
            (25, _) => self.stop(actor, any),
            (26, _) if pick % 4 == 0 => self.dropping(crew, |machine| machine.stop_all(crew)),
            (26, Some(run)) => {
                let turn = self.machine.runs[&run].turn.as_ref().unwrap().id;
                self.dropping(run, |machine| machine.cancel_turn(run, turn).unwrap());
            }
            (27, _) => self.apply(|machine| machine.pause(crew)),
            (28 | 29, _) => self.apply(|machine| machine.resume(crew)),
            (30, Some(run)) => {
                let ask = Ask::Approval { tool: "Bash".into(), detail: "ls".into() };
                self.apply(|machine| machine.asked(run, flag.then(|| pick.to_string()), ask));
            }
            (31, _) => self.decide_all(crew),
            (32, Some(run)) => drop(self.apply(|machine| (machine.take_steering(run), machine.take_decisions(run)))),
            (33, _) => {
                let message = one_of(self.machine.outbox.keys().copied().collect()).unwrap_or(0);
                if self.apply(|machine| machine.discard(crew, message)).is_ok() {
                    assert_eq!(self.posted[&message].from, Sender::User);
                    self.discarded.insert(message);
                }
            }
            _ => {}
        }
    }

    fn decide_all(&mut self, crew: Id) {
        for id in Vec::from_iter(self.machine.open_decisions(crew).map(|(_, pending)| pending.id)) {
            self.apply(|machine| machine.decide(crew, id, Decision::Approve)).unwrap();
        }
    }

    fn check_limits(&self, before: &Machine) {
        let (machine, Limits { budget, depth, slots, .. }) = (&self.machine, self.limits);
        let busy: Vec<_> = machine.runs.values().filter(|run| run.turn.is_some()).collect();
        let helpers = busy.iter().filter(|run| !run.is_coordinator()).count() as u32;
        assert!(busy.len() as u32 <= slots);
        assert!(slots == 1 || helpers < slots);
        assert!(machine.runs.values().all(|run| run.depth <= depth && machine.helpers_used(run.crew) <= budget));
        for run in machine.runs.values().filter(|run| run.turn.is_none() && !machine.crew_of(run).is_paused) {
            let has_room = (busy.len() as u32) < slots && (run.is_coordinator() || helpers + 1 < slots.max(2));
            assert!(!(has_room && machine.wants_turn(run)), "run {} waits beside a free slot", run.id);
        }
        for (id, _) in machine.admitted() {
            let run = &machine.runs[&id];
            assert!(!machine.crew_of(run).is_paused);
            let is_asked = machine.queued(id).any(|message| !matches!(message.from, Sender::ResultOf(_)));
            assert!(is_asked || !matches!(run.halt, Some(Halt::Failed(_) | Halt::Stopped)), "run {id} starts unasked");
        }
        // Whenever a helper finishes or fails, its parent is owed exactly one result.
        for run in machine.runs.values().filter(|run| !run.is_coordinator()) {
            let has_ended = before.runs.get(&run.id).is_some_and(|old| old.halt.is_none())
                && matches!(run.halt, Some(Halt::Done | Halt::Failed(_)));
            let is_done = has_ended && run.halt == Some(Halt::Done);
            assert!(
                !is_done || machine.children(run.id).all(|child| !machine.is_open(child)),
                "run {} is done early",
                run.id
            );
            let is_new = |message: &&Message| {
                message.from == Sender::ResultOf(run.id) && !before.outbox.contains_key(&message.id)
            };
            let told: Vec<_> = machine.outbox.values().filter(is_new).map(|message| Some(message.to)).collect();
            assert!(
                told == Vec::from_iter(has_ended.then_some(run.parent))
                    || run.halt == Some(Halt::Stopped) && told == [run.parent]
            );
        }
    }

    /// With a user who decides and resumes, and agents that finish, all work must come to an end.
    fn drain(&mut self) {
        for _ in 0..10_000 {
            for crew in Vec::from_iter(self.machine.crews.keys().copied()) {
                self.apply(|machine| machine.resume(crew));
                self.decide_all(crew);
            }
            self.machine.admitted().into_iter().for_each(|(run, _)| self.begin(run));
            if self.running().is_empty() {
                return;
            }
            self.running().into_iter().for_each(|(run, _)| self.complete(run));
        }
        panic!("the work does not end");
    }
}

#[test]
fn no_result_is_lost_or_doubled_no_limit_passed_and_nothing_waits_for_ever() {
    let config = Config { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let limits = (1..12_u32, 1..4_u32, 1..5_u32, 1..3_usize);
    let steps = prop::collection::vec((0..34_u8, 0..1000_usize, any::<bool>()), 0..160);
    let (deepest, resent) = (Cell::new(0), Cell::new(0));
    let history = |((budget, depth, slots, crews), steps): (_, Vec<_>)| {
        let mut world = World::new(Limits { helpers_are_on: true, budget, depth, slots }, crews);
        for step in steps {
            let before = world.machine.clone();
            world.step(step);
            world.check_limits(&before);
            world.machine.effects.clear();
        }
        world.drain();
        let machine = &world.machine;
        prop_assert!(machine.runs.values().all(|run| run.is_coordinator() || !machine.is_open(run)));
        for Message { id, to, .. } in world.posted.values() {
            let arrivals = world.transcripts.get(to).map_or(0, |got| got.iter().filter(|own| *own == id).count());
            let is_kept = machine.outbox.contains_key(id);
            prop_assert_eq!(
                arrivals + usize::from(is_kept) + usize::from(world.discarded.contains(id)),
                1,
                "message {}",
                id
            );
            prop_assert!(!is_kept || matches!(machine.runs[to].halt, Some(Halt::Failed(_) | Halt::Stopped)));
        }
        let is_resent = |message: &Message| matches!(message.from, Sender::ResultOf(_)) && message.tries > 1;
        deepest.update(|count| count + u32::from(machine.runs.values().any(|run| run.depth == 3)));
        resent.update(|count| count + u32::from(world.posted.values().any(is_resent)));
        Ok(())
    };
    TestRunner::new(config).run(&(limits, steps), history).unwrap();
    assert!(deepest.get() > 20 && resent.get() > 50, "the histories are too shallow: {deepest:?}, {resent:?}");
}

fn working_coordinator(limits: Limits) -> World {
    let mut world = World::new(limits, 1);
    world.send(1);
    world.begin(1);
    world
}

#[test]
fn a_chain_of_helpers_finishes_in_one_slot_as_a_waiting_parent_holds_none() {
    let mut world = working_coordinator(Limits { slots: 1, ..LIMITS });
    for parent in 1..=3 {
        assert_eq!(world.start(parent), Ok(parent + 1));
        world.complete(parent);
        world.begin(parent + 1);
    }
    assert_eq!(world.start(4), Err(Refusal::Depth(3)));
    assert_eq!(world.machine.thread_state(&world.machine.runs[&2]), ThreadState::Working);
    for run in [4, 3, 2] {
        world.complete(run);
        assert_eq!(
            world.machine.queued(run - 1).map(|message| &*message.text).collect::<Vec<_>>(),
            [format!("Thread {run} is done. Its result:\n\nfrom {run}")]
        );
        world.begin(run - 1);
    }
}

#[test]
fn helpers_leave_a_slot_and_finished_ones_count_towards_the_budget() {
    let mut world = working_coordinator(Limits { budget: 5, ..LIMITS });
    (0..5).for_each(|_| _ = world.start(1).unwrap());
    world.complete(1);
    assert_eq!(world.machine.admitted().iter().map(|(run, _)| *run).collect::<Vec<_>>(), [2, 3, 4]);
    world.begin(2);
    world.complete(2);
    world.begin(1);
    assert_eq!(world.start(1), Err(Refusal::Budget(5)));
    world.limits.helpers_are_on = false;
    assert_eq!(world.start(1), Err(Refusal::HelpersOff));
}

#[test]
fn a_run_reaches_only_below_itself_and_only_during_its_turn() {
    let mut world = working_coordinator(LIMITS);
    let [left, right] = [(); 2].map(|()| world.start(1).unwrap());
    world.begin(left);
    let below = world.start(left).unwrap();
    for other in [1, left, right, 99] {
        assert_eq!(world.machine.stop(Actor::Run(left), other), Err(Refusal::NotBelow(other)));
        assert_eq!(world.machine.send(Actor::Run(left), other, "x", false), Err(Refusal::NotBelow(other)));
    }
    assert_eq!(world.machine.check_reach(Actor::Run(1), below), Ok(()));
    world.apply(|machine| machine.stop(Actor::User, left)).unwrap();
    assert_eq!(world.start(left), Err(Refusal::TurnIsOver));
    assert_eq!(
        [left, below, right].map(|id| world.machine.thread_state(&world.machine.runs[&id])),
        [ThreadState::Stopped, ThreadState::Stopped, ThreadState::Queued]
    );
}

#[test]
fn the_coordinator_s_state_tells_what_the_user_has_to_do() {
    let mut world = working_coordinator(LIMITS);
    let state = |world: &World| world.machine.coordinator_state(1);
    let second = world.send(1);
    world.end(1, Ending::Failed("not installed".into()), 0);
    assert_eq!((state(&world), world.machine.admitted().len()), (CoordinatorState::NotSent, 0));
    world.apply(|machine| machine.discard(1, second)).unwrap();
    world.apply(|machine| machine.resume(1));
    world.begin(1);
    world.apply(|machine| machine.pause(1));
    assert_eq!(
        (state(&world), world.machine.send(Actor::User, 1, "x", false)),
        (CoordinatorState::Paused, Err(Refusal::Paused))
    );
    world.apply(|machine| machine.resume(1));
    world.end(1, Ending::Failed("limit".into()), 1);
    assert_eq!(state(&world), CoordinatorState::Waiting);
    world.send(1);
    world.begin(1);
    world.end(1, Ending::CutOff("restart".into()), 1);
    assert_eq!((state(&world), world.machine.outbox.len()), (CoordinatorState::Ready, 0));
}

#[test]
fn a_turn_that_is_always_cut_off_before_it_begins_gives_up() {
    let mut world = working_coordinator(LIMITS);
    for _ in 0..2 {
        world.end(1, Ending::CutOff("crash".into()), 0);
        world.begin(1);
    }
    world.end(1, Ending::CutOff("crash".into()), 0);
    assert_eq!((world.machine.coordinator_state(1), world.machine.queued(1).count()), (CoordinatorState::NotSent, 1));
}

fn results(world: &World, run: Id) -> Vec<&str> {
    world.machine.queued(run).map(|message| message.text.rsplit('\n').next().unwrap()).collect()
}

#[test]
fn each_message_to_a_helper_gets_its_own_result() {
    let mut world = working_coordinator(LIMITS);
    let helper = world.start(1).unwrap();
    world.begin(helper);
    (0..2).for_each(|_| _ = world.send(helper));
    for reply in [Some("The report"), Some("One more thing")] {
        world.end(helper, Ending::Completed(reply.map(str::to_owned)), 1);
        assert_eq!(world.machine.thread_state(&world.machine.runs[&helper]), ThreadState::Queued);
        world.begin(helper);
    }
    world.end(helper, Ending::Completed(None), 1);
    assert_eq!(results(&world, 1), ["The report", "One more thing", "(It gave no reply.)"]);
}

#[test]
fn a_helper_waits_for_one_far_below_that_it_has_asked_for_more() {
    let mut world = working_coordinator(LIMITS);
    for parent in 1..=3 {
        world.start(parent).unwrap();
        world.complete(parent);
        world.begin(parent + 1);
    }
    for run in [4, 3] {
        world.complete(run);
        world.begin(run - 1);
    }
    world.apply(|machine| machine.send(Actor::Run(2), 4, "More", false)).unwrap();
    world.complete(2);
    let states = [2, 3, 4].map(|id| world.machine.thread_state(&world.machine.runs[&id]));
    assert_eq!(states, [ThreadState::Working, ThreadState::Working, ThreadState::Queued]);
    assert!(results(&world, 1).is_empty());
}

#[test]
fn a_helper_that_goes_on_after_a_stop_has_its_task() {
    for (arrived, missed) in [(0, Some("Prune")), (1, None)] {
        let mut world = working_coordinator(LIMITS);
        let helper = world.start(1).unwrap();
        world.begin(helper);
        world.apply(|machine| machine.opened(helper, "any", "first", Choice::default()));
        world.apply(|machine| machine.stop(Actor::User, helper)).unwrap();
        world.end(helper, Ending::CutOff("stop".into()), arrived);
        let message = world.send(helper);
        let turn = world.machine.admitted()[0].1;
        let started = world.machine.begin(helper, turn, String::new()).unwrap();
        assert_eq!((started.missed_task(), started.messages[0].id), (missed, message));
    }
}

#[test]
fn what_masking_hides_of_an_approval_can_be_read() {
    let mut world = working_coordinator(LIMITS);
    let hiding = r#"password="x1 $(touch hidden3)""#;
    for detail in ["ls", hiding] {
        let ask = Ask::Approval { tool: "Bash".into(), detail: detail.into() };
        world.apply(|machine| machine.asked(1, Some(detail.into()), ask));
    }
    let [plain, masked] = &world.machine.runs[&1].decisions[..] else { panic!("two were asked") };
    assert!(plain.unmasked.is_none() && !masked.text().contains("touch"));
    assert_eq!(masked.revealed().text(), format!("Bash: {hiding}"));
}
