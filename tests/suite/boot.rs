use crate::common::*;
use q7dbg::address::Addr;
use q7dbg::isa::Special;
use q7dbg::model::event::{Allocation, Effect, Event, Phase, StageReturn};
use q7dbg::model::{AllocationState, Cell, Origin};
use q7dbg::run::{
    Crt, FIRMWARE_SOURCE, Firmware, FirmwareFile, Input, MpuPath, Recipe, Reset, Variant,
};
use q7dbg::search::Outcome;
use q7dbg::target::Target;
use q7dbg::timeline::Timeline;
use strum::VariantArray;

const READY: u32 = 0x6099_CB34;
const CLAIMED: u32 = 0x502B_2DA1;
const DRAM: Addr = Addr(0x8_0000);

fn tiny(change: impl FnOnce(&mut Recipe)) -> Timeline {
    let mut recipe = recipe(q7dbg::samples::find("tiny").unwrap().input(), &[]);
    change(&mut recipe);
    recipe.record().unwrap()
}

fn injecting(name: &str, shipped_defect: bool) -> Timeline {
    tiny(|recipe| {
        (recipe.options.inject, recipe.options.shipped_defect) =
            ([name.parse().unwrap()].into(), shipped_defect)
    })
}

fn mpu_writes(run: &Timeline) -> Vec<(u32, u32)> {
    let operands = |event: &Event| match event.step().unwrap().effects().next().unwrap() {
        Effect::Mpu {
            attributes,
            address,
        } => (attributes.0, address),
        _ => unreachable!(),
    };
    matching(run, "mpu-write core:0")
        .iter()
        .map(|(_, event)| operands(event))
        .collect()
}

#[test]
fn all_sixteen_variants_reach_the_claim_with_their_effects() {
    for bits in 0..16 {
        let variant = Variant {
            reset: [Reset::Shared, Reset::Plain][bits & 1],
            mpu: [MpuPath::Table, MpuPath::Cacheattr][bits >> 1 & 1],
            crt: [Crt::Boards, Crt::Tiny][bits >> 2 & 1],
            rom_unpack: bits >> 3 == 1,
        };
        let run = tiny(|recipe| {
            recipe.firmware = Some(Firmware::built_in(variant, &recipe.target).unwrap())
        });
        assert_eq!(Outcome::of(&run), Outcome::default(), "{variant:?}");
        assert_eq!(
            matching(&run, "op:jx").len(),
            if variant.reset == Reset::Shared { 8 } else { 0 }
        );
        assert_eq!(matching(&run, "op:iii core:3").len(), 64);
        check_mpu(&run, variant.mpu);

        for number in 0..8 {
            let core = final_core(&run, number);
            let specials = [
                Special::Isb,
                Special::Vecbase,
                Special::Memctl,
                Special::Prefctl,
                Special::Ps,
                Special::Ms,
                Special::Isl,
            ];
            let limit = (symbol(&run, "_stack_sentry").base.0 + 0x100).next_multiple_of(16) + 1;
            assert_eq!(
                specials.map(|special| core.special(special)),
                [0x8_FED0, 0, 0xFFFF_FF09, 0x3044, 0x80, 0, limit]
            );
            assert_eq!(core.special(Special::Wb) >> 30, 1);
            assert_eq!(
                core.scopes
                    .iter()
                    .find(|(_, scope)| scope.is_call())
                    .unwrap()
                    .1
                    .to,
                symbol(&run, "main").base
            );
            assert_eq!(final_word(&run, number, DRAM), CLAIMED);

            for name in ["host_mailbox", "log_buffer"] {
                assert!(
                    final_cells(&run, number, symbol(&run, name))
                        .iter()
                        .all(|&cell| cell
                            == Cell {
                                value: 0,
                                origin: Origin::Stored
                            })
                );
            }
            let settings = final_cells(&run, number, symbol(&run, "settings"));
            assert_eq!(Cell::values(&settings), b"q7dbg firmware\0\0");
            assert_eq!(
                settings[0].origin,
                if variant.rom_unpack {
                    Origin::Stored
                } else {
                    Origin::Firmware
                }
            );
            if variant.crt == Crt::Boards {
                assert_eq!(
                    matching(&run, &format!("pc:_init_reent_bss core:{number}")).len(),
                    usize::from(number != 0)
                );
                assert_eq!(
                    final_word(&run, number, symbol(&run, "_reent").base),
                    u32::from(number)
                );
            }
            assert_eq!(
                final_word(&run, number, symbol(&run, "clibrary_ready").base),
                u32::from(variant.crt == Crt::Boards)
            );
        }
    }
}

fn check_mpu(run: &Timeline, path: MpuPath) {
    let writes = mpu_writes(run);
    let core = final_core(run, 7);
    if path == MpuPath::Cacheattr {
        let expected = (8..16).rev().map(|entry| {
            (
                if entry == 12 { 0xF_7700 } else { 0x6700 } + entry,
                (entry - 8) << 29 | 1,
            )
        });
        assert_eq!(writes, expected.collect::<Vec<_>>());
        return assert_eq!(core.special(Special::Mpuenb), 0xFF00);
    }
    assert_eq!(
        writes[..15],
        (0..15).map(|entry| (entry, 0)).collect::<Vec<_>>()
    );
    assert_eq!(
        writes[15..]
            .iter()
            .map(|(attributes, _)| attributes & 31)
            .collect::<Vec<_>>(),
        (0..16).rev().collect::<Vec<_>>()
    );
    let table = symbol(run, "__mpu_table").base;
    for (row, entry) in (0..).zip(core.mpu().entries) {
        assert_eq!(
            [entry.start.0 | 1, entry.attributes.0],
            [0, 4].map(|offset| final_word(run, 7, table + 8 * row + offset))
        );
    }
    assert_eq!(core.special(Special::Mpuenb), 0xFFFF);
}

#[test]
fn hooks_are_called_in_order_from_a_copy_of_the_source() {
    let hooks = [
        "__reset_hook",
        "__reset_user_init",
        "__stack_init",
        "__memmap_init",
        "__bss_init",
    ];
    let mut source = FIRMWARE_SOURCE.to_owned() + ".text\n";
    for (position, hook) in hooks.iter().enumerate() {
        source = source.replace(
            &format!("default {hook}, 0"),
            &format!("default {hook}, my{hook}"),
        );
        source += &format!(
            ".align 4\nmy{hook}: {}\n",
            if position < 3 {
                "ret"
            } else {
                "entry a1, 32; retw"
            }
        );
    }
    let run = firmware_recipe(assemble(&source), target("cayman"))
        .record()
        .unwrap();
    assert!(
        hooks
            .map(|hook| first(&run, &format!("pc:my{hook}")))
            .is_sorted()
    );
    assert_eq!(
        final_cells(&run, 0, symbol(&run, "log_buffer"))[0].origin,
        Origin::Zeroed,
        "__bss_init replaces the clear"
    );
    assert_eq!(final_word(&run, 7, DRAM), CLAIMED);
}

#[test]
fn a_main_that_returns_ends_in_exit() {
    for tiny_crt in [0, 1] {
        let source = format!(".set TINY_CRT, {tiny_crt}\n")
            + &FIRMWARE_SOURCE.replace("waiti   0 ", "movi a2, 9; retw ");
        let run = firmware_recipe(assemble(&source), target("cayman"))
            .record()
            .unwrap();
        assert!(sentences(&run, "stop core:0")[0].contains("exits (simcall) with code 9"));
    }
}

#[test]
fn the_phases_and_the_two_releases() {
    let run = sample("tiny", &["0x7e"]);
    assert_eq!(
        run.phases()
            .iter()
            .map(|(phase, _)| *phase)
            .collect::<Vec<_>>(),
        <Phase as VariantArray>::VARIANTS
    );
    let releases =
        |run: &Timeline| ["run-stall", "semaphore"].map(|kind| matching(run, kind).len());
    assert_eq!(releases(&run), [1, 0]);
    assert_eq!(
        releases(
            &Recipe::new(run.recipe().blob.clone().unwrap(), target("sunda"))
                .unwrap()
                .record()
                .unwrap()
        ),
        [0, 1]
    );
    assert!(
        matching(&run, "firmware core:7").last().unwrap().0 < first(&run, "firmware write:0"),
        "DRAM is written before IRAM"
    );
    assert_eq!(
        matching(&run, "write:0x80000 core:0")
            .iter()
            .map(|(_, event)| event.kind().to_string())
            .collect::<Vec<_>>(),
        ["firmware", "claim"]
    );
}

#[test]
fn the_load_reaches_iram_and_every_dram() {
    let run = sample("tiny", &[]);
    assert!((0..8).all(|core| final_word(&run, core, symbol(&run, "pointer").base) == 0xB_E000));
    assert_eq!(final_word(&run, 5, Addr(0x1_8003)) & 0xFF_FFFF, 0x00_0B24);
    assert_eq!(run.phases().last().unwrap().0, Phase::Load);

    let run = recipe(assemble(".entry 0x1000000 - 0x18000\nnop"), &["1"])
        .record()
        .unwrap();
    assert_eq!(
        sentences(&run, "error"),
        ["the device refuses the library: its start symbol is 0"]
    );
}

#[test]
fn a_staging_failure_frees_everything_and_only_the_shipped_code_hides_it() {
    let steps = [
        ("record", 0),
        ("library", 1),
        ("table", 2),
        ("extram-lookup", 3),
        ("extram-alloc", 3),
        ("copy", 4),
    ];
    for ((step, freed), shipped) in steps
        .into_iter()
        .flat_map(|step| [(step, false), (step, true)])
    {
        let run = injecting(&format!("stage-{step}"), shipped);
        let state = run.state_after(run.last()).unwrap();
        let is_hidden = shipped && step != "record";
        let count = |held| {
            Allocation::VARIANTS
                .iter()
                .filter(|&&allocation| state.host.allocation(allocation) == held)
                .count()
        };
        assert_eq!(
            (
                count(AllocationState::Freed),
                count(AllocationState::Allocated),
                state.phase
            ),
            (freed, 0, Phase::Stage)
        );
        assert_eq!(
            state.host.stage_return,
            Some(if is_hidden {
                StageReturn::FalseSuccess
            } else {
                StageReturn::OutOfResources
            })
        );
        assert_eq!(finding_codes(&run, "error").len(), usize::from(is_hidden));
        assert_eq!(Outcome::of(&run).failures, 1);
    }
}

#[test]
fn each_way_that_a_claim_fails() {
    let cases = [
        ("second-claim", "another instance", CLAIMED),
        ("bad-magic", "incompatible", 0x0BAD_C0DE),
        ("claim-read", "read of DRAM[0] of core 0 fails", READY),
        ("claim-write", "write to DRAM[0] of core 0 fails", READY),
    ];
    for (name, words, word) in cases {
        let run = injecting(name, false);
        let state = run.state_after(run.last()).unwrap();
        assert!(sentences(&run, "error")[0].contains(words), "{name}");
        assert_eq!(
            (
                state.phase,
                state.host.boot_state(core(0)),
                final_word(&run, 0, DRAM)
            ),
            (Phase::Claim, 0, word)
        );
    }
    let run = injecting("stall-held", false);
    assert_eq!(finding_codes(&run, "error"), ["claimed-unbooted"]);
    assert_eq!(
        (
            final_core(&run, 0).instructions,
            run.state_after(run.last())
                .unwrap()
                .host
                .boot_state(core(7))
        ),
        (0, 1)
    );
}

#[test]
fn users_firmware_is_claimed_except_on_generic() {
    let elf = || assemble(".firmware\nwaiti 0\n.data\n.word 0x6099cb34");
    let with_library = |name| {
        Recipe {
            blob: Some(q7dbg::samples::find("tiny").unwrap().input()),
            ..firmware_recipe(elf(), target(name))
        }
        .record()
        .unwrap()
    };
    let counts = |run: Timeline| ["claim", "dma"].map(|kind| matching(&run, kind).len());
    assert_eq!(counts(with_library("cayman")), [24, 9]);
    assert_eq!(counts(with_library("generic")), [0, 2]);
}

#[test]
fn firmware_loads_at_its_physical_address() {
    let run = run_code(".place .data, 0x80000, 0x4000\nhalt 0\n.data\n.word 0x1234");
    assert_eq!(
        [0x4000, 0x8_0000].map(|address| final_word(&run, 0, Addr(address))),
        [0x1234, 0]
    );
}

#[test]
fn every_variant_of_the_built_in_firmware_fits_the_least_iram() {
    let shell = Shell::new();
    let small = q7dbg::target::BUILT_IN[0]
        .1
        .replace("base = 0x18000", "base = 0x400");
    shell.write("small.toml", small);
    for variant in [
        "",
        "--rom-unpack",
        "--rom-unpack --reset plain --mpu cacheattr --crt tiny",
        "--rom-unpack --mpu cacheattr",
    ] {
        shell
            .run(&format!(
                "q7dbg run sample:tiny --target small.toml --dispatch 0x7e --unload {variant}"
            ))
            .expect(0, &["returned 0x2a"]);
    }
}

#[test]
fn flat_images_run_on_a_users_target() {
    let toml = q7dbg::target::BUILT_IN[0]
        .1
        .replace("base = 0x0,", "base = 0x10000,")
        .replace("cores = 8", "cores = 2");
    let target = Target::parse(&toml, "mine.toml").unwrap();
    let file = |at, bytes: &[u8]| FirmwareFile {
        input: Input::new("flat.bin", bytes),
        at: Some(Addr(at)),
    };
    let files = vec![
        file(0x1_0000, &[0x20, 0xEB, 0x03, 0x00, 0x70, 0x00]),
        file(DRAM.0, &READY.to_le_bytes()),
    ];
    let firmware = Some(Firmware::new(files, Some(Addr(0x1_0000))).unwrap());
    let run = Recipe {
        neff: None,
        target,
        blob: None,
        firmware,
        options: Default::default(),
    }
    .record()
    .unwrap();
    assert_eq!(
        (
            final_core(&run, 1).a(2),
            final_word(&run, 1, DRAM),
            Outcome::of(&run).failures
        ),
        (1, CLAIMED, 0)
    );
}
