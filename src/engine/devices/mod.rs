//! The devices that a core can reach. Their registers are kept as memory or as external registers,
//! so only what differs from that is here.

mod idma;
mod uart;

pub use idma::Channel;
pub use uart::Uart;
