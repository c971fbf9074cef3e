//! Counts a run's relocations by type, by format and by pair of windows.

use crate::formats::elf::RelocType;
use crate::target::Side;
use crate::timeline::Timeline;
use crate::trace::Result;

/// How many relocations have some property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    /// The property, as a user reads it.
    pub label: String,
    /// How many relocations have it.
    pub count: u64,
    /// A query for the entries of those relocations.
    pub query: String,
}

/// All of a run's relocations at a glance. In each list the commonest come first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RelocationCounts {
    /// How many RELA entries the loader read.
    pub total: u64,
    /// The counts by relocation type.
    pub types: Vec<Tally>,
    /// The counts by what the loader took the site for: a word, a scalar instruction or a bundle's format.
    pub formats: Vec<Tally>,
    /// The counts by the windows of the site and of the value.
    pub windows: Vec<Tally>,
    /// How many the bias moved to the data window.
    pub biased: u64,
    /// The events of the first few of those.
    pub first_biased: Vec<crate::model::EventIndex>,
    /// How many patch a word that lies across two aligned ones.
    pub straddling: u64,
}

/// There are few keys, so a list is quicker than a map.
struct Counter<K>(Vec<(K, u64)>);

impl<K: PartialEq> Counter<K> {
    fn add(&mut self, key: Option<K>) {
        let Some(key) = key else { return };
        match self.0.iter_mut().find(|(known, _)| *known == key) {
            Some((_, count)) => *count += 1,
            None => self.0.push((key, 1)),
        }
    }

    fn tallies(mut self, words: impl Fn(K) -> (String, String)) -> Vec<Tally> {
        self.0.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let tally = |(key, count)| {
            let (label, word) = words(key);
            Tally {
                label,
                count,
                query: format!("reloc {word}"),
            }
        };
        self.0.into_iter().map(tally).collect()
    }
}

impl RelocationCounts {
    /// Counts the relocations of every library of the run.
    pub fn of(timeline: &Timeline) -> Result<Self> {
        const MOST_NAMED: usize = 3;
        let (mut types, mut formats, mut windows) = (
            Counter(Vec::new()),
            Counter(Vec::new()),
            Counter(Vec::new()),
        );
        let mut counts = Self::default();
        timeline.each_relocation(|relocation| {
            counts.total += 1;
            counts.biased += u64::from(relocation.is_biased());
            counts.straddling += u64::from(relocation.is_straddling());
            if relocation.is_biased() && counts.first_biased.len() < MOST_NAMED {
                counts.first_biased.push(relocation.index);
            }
            types.add(Some(relocation.entry.reloc_type()));
            formats.add(relocation.splice.as_ref().map(|splice| {
                (
                    splice.form.layout().map(|(_, format)| format),
                    splice.form.field().is_some(),
                )
            }));
            windows.add(relocation.windows());
        })?;
        Ok(Self {
            types: types.tallies(|kind: RelocType| (kind.short_name(), format!("type:{}", kind.0))),
            formats: formats.tallies(|form| match form {
                (Some(format), _) => (format!("{format} bundle"), format!("format:{format}")),
                (None, true) => ("scalar const16".into(), "format:scalar".into()),
                (None, false) => ("word".into(), "format:word".into()),
            }),
            windows: windows.tallies(|(site, value): (Side, Side)| {
                (
                    format!("in {site}, to {value}"),
                    format!("windows:{site}-{value}"),
                )
            }),
            ..counts
        })
    }
}
