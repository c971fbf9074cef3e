//! Finds, for each data object of one build, the same object in the other.

use super::Behaviour;
use super::build::Build;
use super::objects::{Object, file_name};
use std::collections::{BTreeMap, HashSet};

/// The positions of one object in each build.
pub type Pair = [usize; 2];

/// Pairs objects by name and path, then by name and file name, and last by name alone. Objects that
/// are left over are listed as uncompared in `behaviour`.
pub fn pair(builds: &mut [Build; 2], behaviour: &mut Behaviour) -> Vec<Pair> {
    let files = builds.each_ref().map(|build| {
        HashSet::<_>::from_iter(build.objects.iter().map(|object| file_name(object.file)))
    });
    let mut pairs = Vec::new();
    for exactness in (0..3).rev() {
        let mut by_key: BTreeMap<_, [Vec<usize>; 2]> = BTreeMap::new();
        for (side, build) in builds.iter().enumerate() {
            for (position, object) in build
                .objects
                .iter()
                .enumerate()
                .filter(|(_, object)| object.pair.is_none())
            {
                let own_file = file_name(object.file);
                // If the other build has this static's file too, only a static of that file can
                // match.
                let keeps_file = !object.is_global && files[1 - side].contains(own_file);
                let file = [
                    if keeps_file { own_file } else { "" },
                    own_file,
                    object.file,
                ][exactness];
                by_key.entry((object.name.clone(), file)).or_default()[side].push(position);
            }
        }
        for positions in by_key.into_values() {
            if let [&[ours], &[theirs]] = positions.each_ref().map(Vec::as_slice) {
                builds[0].objects[ours].pair = Some(pairs.len());
                builds[1].objects[theirs].pair = Some(pairs.len());
                pairs.push([ours, theirs]);
            }
        }
    }
    for (side, which) in ["first", "second"].into_iter().enumerate() {
        let other: HashSet<_> = builds[1 - side]
            .objects
            .iter()
            .filter(|object| object.pair.is_none())
            .map(|object| &object.name)
            .collect();
        for object in builds[side]
            .objects
            .iter()
            .filter(|object| object.pair.is_none())
        {
            let reason = match other.contains(&object.name) {
                true if side == 1 => continue,
                true => {
                    "several objects have this name, and without -g nothing tells them apart".into()
                }
                false => format!("only the {which} build has it"),
            };
            behaviour.leave_out(object.name.clone() + &object.title(&builds[side]), reason);
        }
    }
    pairs.retain(|&[ours, _]| {
        let object = &builds[0].objects[ours];
        if object.is_in_overlay {
            behaviour.leave_out(object.name.clone(), "it lies in an overlay");
        }
        !object.is_in_overlay
    });
    pairs.sort_by_key(|&[ours, _]| &builds[0].objects[ours].name);
    pairs
}

impl Object<'_> {
    /// A suffix that gives the object's file or address, if another object has the same name.
    pub fn title(&self, build: &Build) -> String {
        let is_shared = build
            .objects
            .iter()
            .filter(|other| other.name == self.name)
            .count()
            > 1;
        match self.file {
            _ if !is_shared => String::new(),
            "" => format!(" at {}", self.region.base),
            file => format!(" of {}", file_name(file)),
        }
    }
}
