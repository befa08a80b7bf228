//! Tasks in memory. Everyone who uses a task at one time shares one copy, which shows only what is on disk.

use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use oacp_store::{Error as StoreError, TaskRow, TaskWrite};
use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard, watch};

use crate::step::Entry;
use crate::{Error, Ledger, Result, Task};

#[derive(Default)]
pub(crate) struct LiveTasks(parking_lot::Mutex<HashMap<String, Weak<Live>>>);

impl LiveTasks {
    pub fn get(&self, id: &str) -> Option<Handle> {
        self.0.lock().get(id)?.upgrade().map(Handle)
    }

    pub fn all(&self) -> Vec<Handle> {
        self.0.lock().values().filter_map(Weak::upgrade).map(Handle).collect()
    }
}

struct Live {
    id: String,
    ledger: Ledger,
    slot: Mutex<Slot>,
    /// The newest version known to be on disk.
    stored: watch::Sender<i64>,
}

#[derive(Default)]
pub(crate) struct Slot {
    pub task: Task,
    /// Whether `task` holds entries that may not be on disk.
    dirty: bool,
    pub driving: bool,
    pub just_created: bool,
}

impl Drop for Live {
    fn drop(&mut self) {
        let mut live = self.ledger.0.live.0.lock();
        if live.get(&self.id).is_some_and(|known| known.strong_count() == 0) {
            live.remove(&self.id);
        }
    }
}

#[derive(Clone)]
pub struct Handle(Arc<Live>);

/// Runs to its end even if the caller goes away, as one does when a client hangs up.
pub fn detached<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> impl Future<Output = T> {
    // Spawned here, so that the caller's own future does not hold room for the work.
    let running = tokio::spawn(Box::pin(work));
    async {
        match running.await {
            Ok(value) => value,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and takes the caller with it.
            Err(_) => std::future::pending().await,
        }
    }
}

impl Ledger {
    pub async fn open(&self, id: &str) -> Result<Handle> {
        let handle = self.handle(id);
        let mut slot = handle.0.slot.lock().await;
        // Another replica's write may be on disk before its notice is here.
        handle.catch_up(&mut slot, self.0.store.is_shared()).await?;
        drop(slot);
        Ok(handle)
    }

    /// Stores a new task, and starts whatever it needs. Run it [`detached`].
    pub async fn create(&self, task: Task) -> Result<Handle> {
        let handle = self.handle(task.id());
        let mut slot = handle.0.slot.lock().await;
        slot.task = task;
        slot.just_created = true;
        let write = handle.prepare(&mut slot, 0, None);
        handle.commit(&mut slot, write).await?;
        drop(slot);
        Ok(handle)
    }

    /// Deletes a task with its events, exchanges and files.
    pub async fn forget(&self, id: &str) -> Result<()> {
        let found = self.0.store.delete_tasks(vec![id.to_owned()]).await? > 0;
        self.0.live.get(id).inspect(|handle| handle.note_stored(i64::MAX));
        if found { Ok(()) } else { Err(Error::NotFound("task")) }
    }

    fn handle(&self, id: &str) -> Handle {
        let mut live = self.0.live.0.lock();
        live.get(id).and_then(Weak::upgrade).map(Handle).unwrap_or_else(|| {
            let new = Arc::new(Live {
                id: id.to_owned(),
                ledger: self.clone(),
                slot: Mutex::default(),
                stored: watch::Sender::new(0),
            });
            live.insert(id.to_owned(), Arc::downgrade(&new));
            Handle(new)
        })
    }
}

impl Handle {
    pub fn id(&self) -> &str {
        &self.0.id
    }

    pub fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }

    /// The task as it is on disk. Writers wait while this is held.
    pub async fn read(&self) -> Result<MappedMutexGuard<'_, Task>> {
        Ok(MutexGuard::map(self.lock().await?, |slot| &mut slot.task))
    }

    /// Waits until `check` gives a value.
    pub async fn until<T>(&self, mut check: impl FnMut(&Task) -> Option<T>) -> Result<T> {
        let mut stored = self.0.stored.subscribe();
        loop {
            match self.read().await.map(|task| check(&task)) {
                Ok(Some(value)) => return Ok(value),
                Ok(None) => drop(stored.changed().await),
                Err(Error::Store(error)) if error.is_transient() => tokio::time::sleep(Duration::from_secs(1)).await,
                Err(error) => return Err(error),
            }
        }
    }

    /// Commits the steps that `change` pushes. If another writer came first, it reads again and `change` runs again.
    pub async fn update<T>(&self, mut change: impl FnMut(&mut Task) -> Result<T>) -> Result<T> {
        self.try_update(&mut change, &mut None).await
    }

    /// As [`Self::update`], for the task's driver: it checks the lease, and outwaits a failing database.
    pub async fn advance<T: Default>(&self, mut change: impl FnMut(&mut Task) -> T) -> Result<T> {
        let me = Some(self.ledger().0.store.replica_id());
        let (mut in_doubt, mut pause) = (None::<TaskWrite>, Duration::from_millis(50));
        loop {
            let mut leased = |task: &mut Task| {
                if task.owner.is_none() || task.owner == me { Ok(change(task)) } else { Err(Error::LeaseLost) }
            };
            let outcome = match self.went_through(in_doubt.as_ref()).await {
                Ok(true) => return Ok(T::default()),
                Ok(false) => self.try_update(&mut leased, &mut in_doubt).await,
                Err(error) => Err(error),
            };
            match outcome {
                Err(Error::Store(error)) if error.is_transient() => tokio::time::sleep(pause).await,
                outcome => return outcome,
            }
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }

    /// Whether a write whose commit was reported as failed is on disk after all.
    async fn went_through(&self, write: Option<&TaskWrite>) -> Result<bool> {
        let Some(write) = write else { return Ok(false) };
        let store = &self.ledger().0.store;
        // Writers take turns, so once this empty one is through, that commit cannot still be under way.
        store.write(|_| Box::pin(async { Ok(()) })).await?;
        let log = store.task_log(self.id(), write.base).await?;
        Ok(log.is_some_and(|log| log.commits.first() == Some(&write.entries)))
    }

    async fn try_update<T>(
        &self,
        change: &mut impl FnMut(&mut Task) -> Result<T>,
        in_doubt: &mut Option<TaskWrite>,
    ) -> Result<T> {
        loop {
            let mut slot = self.lock().await?;
            let (base, was, owner) = (slot.task.version(), slot.task.state(), slot.task.owner);
            slot.dirty = true;
            let outcome = change(&mut slot.task);
            if slot.task.version() == base {
                slot.dirty = false;
                slot.task.owner = owner;
                self.drive_if_needed(&mut slot);
                return outcome;
            }
            let value = outcome?;
            let write = self.prepare(&mut slot, base, Some(was));
            match self.commit(&mut slot, write).await {
                Ok(()) => return Ok(value),
                Err(Error::Store(StoreError::Conflict)) => {}
                Err(error) => {
                    *in_doubt = Some(slot.task.write_since(base, Some(was)));
                    return Err(error);
                }
            }
        }
    }

    fn prepare(&self, slot: &mut Slot, base: i64, was: Option<oacp_protocol::State>) -> TaskWrite {
        let (task, me) = (&mut slot.task, self.ledger().0.store.replica_id());
        task.owner = task.needs_driver().then(|| task.owner.unwrap_or(me));
        slot.dirty = true;
        task.write_since(base, was)
    }

    async fn commit(&self, slot: &mut Slot, write: TaskWrite) -> Result<()> {
        let TaskRow { version, direction, state, .. } = write.row;
        let ended_after = write.ended_after;
        self.ledger().0.store.write_task(write).await?;
        slot.dirty = false;
        self.note_stored(version);
        self.drive_if_needed(slot);
        if let Some(duration) = ended_after {
            metrics::histogram!("oacp_task_seconds", "direction" => direction, "state" => state.as_str())
                .record(duration);
        }
        Ok(())
    }

    /// Notes that this version is on disk, and wakes whoever waits.
    pub(crate) fn note_stored(&self, version: i64) {
        self.0.stored.send_if_modified(|known| {
            let is_newer = version > *known;
            if is_newer {
                *known = version;
            }
            is_newer
        });
    }

    /// Whether a driver runs. One whose slot is busy is taken to have one; the next sweep looks again.
    pub(crate) fn seems_driven(&self) -> bool {
        self.0.slot.try_lock().map_or(true, |slot| slot.driving)
    }

    pub(crate) async fn stop_driving(&self) {
        self.0.slot.lock().await.driving = false;
    }

    pub(crate) async fn lock(&self) -> Result<MutexGuard<'_, Slot>> {
        let mut slot = self.0.slot.lock().await;
        self.catch_up(&mut slot, false).await?;
        Ok(slot)
    }

    pub(crate) async fn resync(&self) -> Result<()> {
        self.catch_up(&mut *self.0.slot.lock().await, true).await
    }

    async fn catch_up(&self, slot: &mut Slot, surely: bool) -> Result<()> {
        if std::mem::take(&mut slot.dirty) {
            slot.task = Task::default();
        }
        let version = slot.task.version();
        if version > 0 && version >= *self.0.stored.borrow() && !surely {
            return Ok(());
        }
        let log = self.ledger().0.store.task_log(self.id(), version).await?.ok_or(Error::NotFound("task"))?;
        let commits = log.commits.iter().map(|commit| serde_json::from_str::<Vec<Entry>>(commit));
        let commits = commits.collect::<Result<Vec<_>, _>>().map_err(StoreError::from)?;
        commits.into_iter().flatten().for_each(|entry| slot.task.apply(entry));
        slot.task.owner = log.owner;
        self.note_stored(slot.task.version());
        Ok(())
    }
}
