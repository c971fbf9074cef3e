//! Where the user has jumped from, as a browser keeps it.

use crate::timeline::Direction;

/// A history of jumps, which can be retraced backward and forward as in a browser.
#[derive(Clone, Debug)]
pub struct Jumps<T> {
    back: Vec<T>,
    forward: Vec<T>,
}

impl<T> Default for Jumps<T> {
    fn default() -> Self {
        Self {
            back: Vec::new(),
            forward: Vec::new(),
        }
    }
}

impl<T> Jumps<T> {
    /// Notes a jump away from `here`, and forgets the way forward.
    pub fn leave(&mut self, here: T) {
        self.back.push(here);
        self.forward.clear();
    }

    /// Retraces one jump from `here`, and gives where it leads. It is `None` if none is left that
    /// way.
    pub fn retrace(&mut self, here: T, direction: Direction) -> Option<T> {
        let (ahead, behind) = match direction {
            Direction::Backward => (&mut self.back, &mut self.forward),
            Direction::Forward => (&mut self.forward, &mut self.back),
        };
        ahead.pop().inspect(|_| behind.push(here))
    }
}
