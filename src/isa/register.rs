//! The register files, and the names that instructions give to their registers.

use std::fmt;

/// One of the sixteen address registers that an instruction can name, a0 to a15.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AddressRegister(u8);

impl AddressRegister {
    pub(crate) const COUNT: u8 = 16;
    pub(crate) const RETURN_ADDRESS: Self = Self(0);
    /// The stack pointer, a1.
    pub const STACK_POINTER: Self = Self(1);
    /// The register in which `call8` leaves its return address, a8. It becomes the callee's a0.
    pub(crate) const FIRST_OUTGOING: Self = Self(8);

    /// Every register, from a0 to a15.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self)
    }

    /// The number in the register's name, from 0 to 15.
    #[inline]
    pub fn number(self) -> u8 {
        self.0
    }
}

/// Takes the low four bits of the number, as an instruction's field does.
impl From<u8> for AddressRegister {
    #[inline]
    fn from(number: u8) -> Self {
        Self(number % Self::COUNT)
    }
}

impl std::str::FromStr for AddressRegister {
    type Err = ();

    fn from_str(word: &str) -> Result<Self, ()> {
        let word = word.to_ascii_lowercase();
        let number = if word == "sp" {
            Some(1)
        } else {
            word.strip_prefix('a')
                .and_then(|digits| digits.parse().ok())
        };
        number
            .filter(|&number| number < Self::COUNT)
            .map(Self)
            .ok_or(())
    }
}

impl fmt::Display for AddressRegister {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("a{}", self.0))
    }
}

/// One row of the table of register files.
#[derive(Debug, PartialEq, Eq)]
pub struct FileRow {
    /// What stands before a register's number in its name.
    pub name: &'static str,
    /// How many registers the file has.
    pub count: u16,
    /// The size of each register, in bytes.
    pub bytes: u16,
}

/// Traces refer to a row by its position, so a new file goes at the end.
const FILES: [FileRow; 8] = {
    const fn row(name: &'static str, count: u16, bytes: u16) -> FileRow {
        FileRow { name, count, bytes }
    }
    [
        row("ar", 64, 4),
        row("sr", 256, 4),
        row("v", 32, 64),
        row("vb", 16, 8),
        row("wv", 4, 192),
        row("u", 4, 64),
        row("gr", 8, 64),
        row("pr", 16, 8),
    ]
};

/// How many wide registers, and how many bytes of them, come before each file and after the last.
const BEFORE: [(u16, u16); FILES.len() + 1] = {
    let (mut before, mut file) = ([(0, 0); _], RegisterFile::VECTOR.0 as usize);
    while file < FILES.len() {
        let FileRow { count, bytes, .. } = FILES[file];
        before[file + 1] = (before[file].0 + count, before[file].1 + count * bytes);
        file += 1;
    }
    before
};

/// A register file, by its row in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegisterFile(u8);

impl RegisterFile {
    /// The vector registers, v0 to v31.
    pub const VECTOR: Self = Self(2);
    /// The masks, vb0 to vb15, with one bit for each byte of a vector.
    pub const MASK: Self = Self(3);
    /// The registers of wide lanes, wv0 to wv3, in which products are summed.
    pub const ACCUMULATOR: Self = Self(4);
    /// The alignment registers, u0 to u3.
    pub const ALIGNMENT: Self = Self(5);
    /// The registers of scalars for products, pr0 to pr15.
    pub const SCALARS: Self = Self(7);
    /// How many rows the table has.
    pub(crate) const COUNT: usize = FILES.len();

    /// Every file, in the order of the table.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    /// The files whose registers are wider than a word.
    pub fn wide() -> impl Iterator<Item = Self> {
        Self::all().filter(|file| file.row().bytes > 4)
    }

    /// The file's position in the table.
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    /// The file's name, and the number and size of its registers.
    #[inline]
    pub fn row(self) -> &'static FileRow {
        &FILES[self.index()]
    }

    /// The file's register with this number, which wraps as an instruction's field does.
    #[inline]
    pub fn register(self, number: u8) -> WideRegister {
        let number = number & (self.row().count - 1) as u8;
        WideRegister { file: self, number }
    }
}

/// A register that is wider than a word, such as `v3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WideRegister {
    file: RegisterFile,
    number: u8,
}

impl WideRegister {
    /// How many wide registers a core has.
    pub(crate) const COUNT: usize = BEFORE[FILES.len()].0 as usize;

    /// The register's position among those.
    #[inline]
    pub(crate) fn index(self) -> usize {
        usize::from(BEFORE[self.file.index()].0) + usize::from(self.number)
    }

    /// Where its bytes lie among those of all.
    #[inline]
    pub(crate) fn offset(self) -> usize {
        usize::from(BEFORE[self.file.index()].1) + usize::from(self.number) * self.size()
    }

    /// The register `number` of the file in row `file`, if there is one.
    #[inline]
    pub fn numbered(file: u8, number: u8) -> Option<Self> {
        let row = FILES.get(usize::from(file))?;
        let file = RegisterFile(file);
        (row.bytes > 4 && u16::from(number) < row.count).then_some(Self { file, number })
    }

    /// The file that the register belongs to.
    #[inline]
    pub fn file(self) -> RegisterFile {
        self.file
    }

    /// The register's number in its file.
    #[inline]
    pub fn number(self) -> u8 {
        self.number
    }

    /// The register's size in bytes.
    #[inline]
    pub fn size(self) -> usize {
        self.file.row().bytes.into()
    }

    /// The register's size in 32-bit words.
    pub fn words(self) -> u8 {
        (self.size() / 4) as u8
    }
}

impl std::str::FromStr for WideRegister {
    type Err = ();

    fn from_str(word: &str) -> Result<Self, ()> {
        let word = word.to_ascii_lowercase();
        let in_file = |file: RegisterFile| {
            Self::numbered(file.0, word.strip_prefix(file.row().name)?.parse().ok()?)
        };
        RegisterFile::wide().find_map(in_file).ok_or(())
    }
}

impl fmt::Display for WideRegister {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{}{}", self.file.row().name, self.number))
    }
}
