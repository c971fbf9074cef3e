//! The vector operations that were measured on a device. No lane is wider than 32 bits, so each is
//! a formula for one word of its registers.

use super::{Action, Formula, Reach, sign_extend};

/// `operation` on each pair of lanes of `BITS` bits.
fn by_lanes<const BITS: u32>([_, y, z, _]: [u32; 4], operation: fn(u32, u32) -> u32) -> u32 {
    let mask = u32::MAX >> (32 - BITS);
    (0..32).step_by(BITS as usize).fold(0, |word, low| {
        word | (operation(y >> low & mask, z >> low & mask) & mask) << low
    })
}

fn signed<const BITS: u32>(lane: u32) -> i32 {
    sign_extend(lane, BITS - 1) as i32
}

/// A mnemonic is `ivp_`, one of these, and the lanes.
fn of_width<const BITS: u32>(verb: &str) -> Option<Action> {
    let mixed = |formula: Formula| Action::Lanes(formula, Reach::Lanes { bits: BITS });
    let chosen = |formula: Formula| Action::Lanes(formula, Reach::ChosenLanes { bits: BITS });
    let shifted = |formula: Formula| Action::Lanes(formula, Reach::Bits);
    Some(match verb {
        "add" => mixed(|words, _| by_lanes::<BITS>(words, u32::wrapping_add)),
        "sub" => mixed(|words, _| by_lanes::<BITS>(words, u32::wrapping_sub)),
        "abssubu" => mixed(|words, _| by_lanes::<BITS>(words, u32::abs_diff)),
        "avgu" => mixed(|words, _| by_lanes::<BITS>(words, u32::midpoint)),
        "avgru" => mixed(|words, _| by_lanes::<BITS>(words, |y, z| (y | z) - (y ^ z) / 2)),
        "maxu" => chosen(|words, _| by_lanes::<BITS>(words, u32::max)),
        "minu" => chosen(|words, _| by_lanes::<BITS>(words, u32::min)),
        "max" => chosen(|words, _| {
            by_lanes::<BITS>(words, |y, z| {
                signed::<BITS>(y).max(signed::<BITS>(z)) as u32
            })
        }),
        "min" => chosen(|words, _| {
            by_lanes::<BITS>(words, |y, z| {
                signed::<BITS>(y).min(signed::<BITS>(z)) as u32
            })
        }),
        "and" => Action::Lanes(|[_, y, z, _], _| y & z, Reach::And),
        "or" => Action::Lanes(|[_, y, z, _], _| y | z, Reach::Or),
        "xor" => shifted(|[_, y, z, _], _| y ^ z),
        "slli" if BITS == 32 => shifted(|[_, y, z, _], _| y << z),
        "srai" if BITS == 32 => shifted(|[_, y, z, _], _| (y as i32 >> z) as u32),
        "srli" if BITS == 32 => shifted(|[_, y, z, _], _| y >> z),
        "srli" if BITS == 16 => shifted(|[_, y, z, _], _| (y >> z) & ((0xFFFF >> z) * 0x1_0001)),
        _ => return None,
    })
}

pub(super) fn action_of(mnemonic: &str) -> Option<Action> {
    match mnemonic.strip_prefix("ivp_")? {
        "lv2nx8" => Some(Action::LoadVector { advances: false }),
        "lv2nx8_p" => Some(Action::LoadVector { advances: true }),
        "sv2nx8" => Some(Action::StoreVector { advances: false }),
        "sv2nx8_p" => Some(Action::StoreVector { advances: true }),
        name if let Some(verb) = name.strip_suffix("2nx8") => of_width::<8>(verb),
        name if let Some(verb) = name.strip_suffix("nx16") => of_width::<16>(verb),
        name => of_width::<32>(name.strip_suffix("n_2x32")?),
    }
}
