//! As much of `parking_lot`'s interface as events use.

use std::ops::{Deref, DerefMut};

#[derive(Default)]
pub struct Mutex<T>(loom::sync::Mutex<T>);

pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    /// Absent only while a method here has let the lock go.
    held: Option<loom::sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, held: Some(self.0.lock().unwrap()) }
    }
}

impl<T> MutexGuard<'_, T> {
    pub fn unlocked<R>(guard: &mut Self, work: impl FnOnce() -> R) -> R {
        guard.held = None;
        let result = work();
        *guard = guard.mutex.lock();
        result
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.held.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.held.as_mut().unwrap()
    }
}

#[derive(Default)]
pub struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    pub fn wait_while<T>(&self, guard: &mut MutexGuard<'_, T>, mut condition: impl FnMut(&mut T) -> bool) {
        while condition(guard) {
            guard.held = guard.held.take().map(|held| self.0.wait(held).unwrap());
        }
    }
}

/// A value that threads change and wait for.
#[derive(Default)]
pub struct Watched<T>(Mutex<T>, Condvar);

impl<T: Clone> Watched<T> {
    pub fn get(&self) -> T {
        self.0.lock().clone()
    }

    pub fn change(&self, change: impl FnOnce(&mut T)) {
        change(&mut self.0.lock());
        self.1.notify_all();
    }

    pub fn until(&self, condition: impl Fn(&T) -> bool) -> T {
        let mut value = self.0.lock();
        self.1.wait_while(&mut value, |value| !condition(value));
        value.clone()
    }
}
