//! How many turns of each alias run and wait in this process.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::Profile;

#[derive(Default)]
pub(crate) struct Lanes(Mutex<HashMap<String, Arc<Lane>>>);

pub(crate) struct Lane {
    size: usize,
    pub running: Semaphore,
    /// Tasks whose turn waits or runs, each with how many places it holds: the request's and the turn's overlap.
    admitted: Mutex<HashMap<String, usize>>,
}

/// A task's place in its lane, given up when this is dropped.
pub(crate) struct Place {
    pub lane: Arc<Lane>,
    task_id: String,
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut admitted = self.lane.admitted.lock();
        match admitted.get_mut(&self.task_id) {
            Some(places) if *places > 1 => *places -= 1,
            _ => drop(admitted.remove(&self.task_id)),
        }
    }
}

impl Lanes {
    /// A place for a new message, unless the queue is full.
    pub fn admit(&self, profile: &Profile, task_id: &str) -> Option<Place> {
        let place = self.occupy(profile, task_id);
        let has_room =
            place.lane.admitted.lock().len() <= profile.limits.max_concurrent.saturating_add(profile.limits.max_queued);
        has_room.then_some(place)
    }

    /// The place of a turn that is already on disk, which is never refused.
    pub fn occupy(&self, profile: &Profile, task_id: &str) -> Place {
        let lane = self.lane(profile);
        *lane.admitted.lock().entry(task_id.to_owned()).or_default() += 1;
        Place { lane, task_id: task_id.to_owned() }
    }

    /// How many turns wait for a free slot.
    pub fn waiting(&self) -> usize {
        let waiting =
            |lane: &Arc<Lane>| lane.admitted.lock().len().saturating_sub(lane.size - lane.running.available_permits());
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
