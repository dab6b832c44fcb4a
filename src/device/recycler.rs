//! Shared values that are used again once their users have let go, in about the order in which they were taken.

use std::collections::VecDeque;
use std::sync::Arc;

/// Past this many in use, the oldest are left to their users.
const MOST: usize = 4096;

/// The latest values, oldest first.
pub struct Recycler<T>(VecDeque<Arc<T>>);

impl<T> Default for Recycler<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Recycler<T> {
    /// The oldest value after `renew`, if nothing else has it, or else one from `make`.
    pub fn take<E>(&mut self, renew: impl FnOnce(&mut T), make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        if let Some(unused) = self.0.front_mut().and_then(Arc::get_mut) {
            renew(unused);
            self.0.rotate_left(1);
        } else {
            if self.0.len() == MOST {
                self.0.pop_front();
            }
            self.0.push_back(Arc::new(make()?));
        }
        Ok(self.0[self.0.len() - 1].clone())
    }
}
