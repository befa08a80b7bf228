//! How many turns of each alias run and wait in this process.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::Profile;

/// No turn is queued once a lane's messages weigh this much, since they wait in memory.
const MAX_WEIGHT: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct Lanes(Mutex<HashMap<String, Arc<Lane>>>);

pub(crate) struct Lane {
    size: usize,
    pub running: Semaphore,
    admitted: Mutex<Admitted>,
}

/// The tasks whose turn waits or runs.
#[derive(Default)]
struct Admitted {
    tasks: HashMap<String, Seat>,
    weight: usize,
}

struct Seat {
    /// The request's place and the turn's overlap.
    places: usize,
    weight: usize,
}

impl Admitted {
    fn enter(&mut self, task_id: &str, weight: usize) {
        let seat = self.tasks.entry(task_id.to_owned()).or_insert(Seat { places: 0, weight: 0 });
        seat.places += 1;
        self.weight += weight.saturating_sub(seat.weight);
        seat.weight = seat.weight.max(weight);
    }

    fn leave(&mut self, task_id: &str) {
        match self.tasks.get_mut(task_id) {
            Some(seat) if seat.places > 1 => seat.places -= 1,
            _ => self.weight -= self.tasks.remove(task_id).map_or(0, |seat| seat.weight),
        }
    }

    fn fits(&self, max_concurrent: usize, max_queued: usize) -> bool {
        let queued = self.tasks.len().saturating_sub(max_concurrent);
        queued == 0 || (queued <= max_queued && self.weight <= MAX_WEIGHT)
    }
}

/// A task's place in its lane, given up when this is dropped.
pub(crate) struct Place {
    pub lane: Arc<Lane>,
    task_id: String,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.lane.admitted.lock().leave(&self.task_id);
    }
}

impl Lanes {
    /// A place for a new message, unless the queue is full.
    pub fn admit(&self, profile: &Profile, task_id: &str, weight: usize) -> Option<Place> {
        let place = self.occupy(profile, task_id, weight);
        let has_room = place.lane.admitted.lock().fits(profile.limits.max_concurrent, profile.limits.max_queued);
        has_room.then_some(place)
    }

    /// The place of a turn that is already on disk, which is never refused.
    pub fn occupy(&self, profile: &Profile, task_id: &str, weight: usize) -> Place {
        let lane = self.lane(profile);
        lane.admitted.lock().enter(task_id, weight);
        Place { lane, task_id: task_id.to_owned() }
    }

    /// How many turns wait for a free slot.
    pub fn waiting(&self) -> usize {
        let waiting = |lane: &Arc<Lane>| {
            lane.admitted.lock().tasks.len().saturating_sub(lane.size - lane.running.available_permits())
        };
        self.0.lock().values().map(waiting).sum()
    }

    fn lane(&self, profile: &Profile) -> Arc<Lane> {
        let (mut lanes, size) = (self.0.lock(), profile.limits.max_concurrent);
        lanes.get(&profile.alias).filter(|lane| lane.size == size).cloned().unwrap_or_else(|| {
            let lane = Arc::new(Lane { size, running: Semaphore::new(size), admitted: Mutex::default() });
            lanes.insert(profile.alias.clone(), lane.clone());
            lane
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_is_full_by_weight_until_a_task_leaves() {
        let mut admitted = Admitted::default();
        for id in ["a", "a", "b"] {
            admitted.enter(id, MAX_WEIGHT / 2);
        }
        assert!(admitted.fits(1, 1000));
        admitted.enter("c", 1);
        assert!(!admitted.fits(1, 1000));
        assert!(admitted.fits(3, 0), "a turn that can run at once is not queued");
        admitted.leave("a");
        assert!(!admitted.fits(1, 1000));
        admitted.leave("a");
        assert!(admitted.fits(1, 1000));
    }
}
