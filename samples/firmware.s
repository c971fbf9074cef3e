# The built-in firmware: from reset to the dispatch loop.
#
# The vendor's firmware cannot be redistributed. This is our own code, which takes the same
# steps with the same values. To change it, start from a copy:
#
#     q7dbg show firmware > mine.s
#     q7dbg asm mine.s -o mine.elf
#     q7dbg --firmware mine.elf

        .firmware
        .entry  _DispatchVector

        .macro  default name, value
        .ifndef \name
        .set    \name, \value
        .endif
        .endm

# The variants. --reset, --mpu, --crt and --rom-unpack set these, and so can asm --defsym.
        default PLAIN_RESET, 0
        default MPU_CACHEATTR, 0
        default TINY_CRT, 0
        default ROM_UNPACK, 0
        default DRAM, 0x80000

# The target sets these. VECTOR is 0 where there is no room for one. An ISB of 0 puts the
# interrupt table among our other data.
        default VECTOR, 1
        default ISB, DRAM + 0xFED0
        default LINES, 37

# Nothing lies in the 16 blocks of 64 KiB from here. The model stops a core that touches one.
        default UNPUBLISHED, 0x7AF00000

# For a target that runs kernel libraries, KERNELS is 1, and its [runtime] table sets the rest.
        default KERNELS, 0

# The hooks. To use one, put your routine's label in place of its 0.
# These three are reached by callx0, and end with ret:
        default __reset_hook, 0
        default __reset_user_init, 0
        default __stack_init, 0
# This one replaces the clearing of .bss, and the next follows PS. Both are reached by callx8:
        default __bss_init, 0
        default __memmap_init, 0

# Each const16 shifts its register up by 16 bits, so two of them load any value.
        .macro  li register, value
        const16 \register, (\value)@h
        const16 \register, (\value)@l
        .endm

        .section .globstruct, "aw"
        .place  .globstruct, DRAM

        .text

# Every core leaves reset here, at address 0: the first entry of the dispatch vector.
_DispatchVector:
        .if     PLAIN_RESET
        j       _ResetHandler           # one jump, the same for every core
        .else
        j       _SharedReset            # the cores share this IRAM, so they all come here
        .endif

        .if     VECTOR
# Picks the best pending interrupt, makes room for the frame, and calls that line's handler.
# With none to pick it falls through.
        .macro  select
        s32si.x8 a10, a1                # the line's offset in the interrupt table
        l32dis.it a8, a10               # its handler
        l32dis.it4 a10, a10             # and that one's argument
        s32stk  a9, a1, 96              # the handler's stack starts below the frame
        s32dis.h a8, a8                 # call it
        .endm

# A fault inside the vector. Nothing can be trusted now.
        .org    6
vector_double:
        halt    0

# Handlers return here, so that a further interrupt needs no new frame.
        .org    12
vector_tail:
        select
        j       vector_exit

# A caller's frame comes back from the stack. In this state a8 to a15 are its a0 to a7.
        .org    36
vector_underflow:
        .macro  fill register
        l32e    \register, a1, -64
        .endm
        fill    a8
        fill    a9
        fill    a10
        fill    a11
        fill    a12
        fill    a13
        fill    a14
        fill    a15                     # a15 ends it: the instruction runs again

# Exceptions, interrupts and overflows all start here. For an overflow these eight spill the
# oldest frame, and that is all. Otherwise each saves a register, and reloads it with the state
# that its number names.
vector_save:
        s32e    a8, a1, -52             # a8 becomes EXCVADDR
        s32e    a9, a1, -28             # PS and SAR
        s32e    a10, a1, -48            # EPC
        s32e    a11, a1, -24            # EXCCAUSE
        s32e    a12, a1, -44            # LBEG
        s32e    a13, a1, -40            # LEND
        s32e    a14, a1, -36            # LCOUNT
        s32e    a15, a1, -32            # the stack pointer

# Now the number is an offset: the hardware loop goes into the frame.
vector_entry:
        s32e    a12, a1, -20
        s32e    a13, a1, -24
        s32e    a14, a1, -28
        select

# No interrupt, so this is an exception, and we are its handler: a1 is the frame, a3 the cause.
vector_exception:
        rsr.excvaddr a2
        s32i    a2, a1, 28
        s32i    a3, a1, 24
        extui   a3, a3, 0, 4            # the table has a handler for each cause
        li      a4, exception_table
        addx4   a4, a3, a4
        l32i    a4, a4, 0
        mov     a2, a1
        jx      a4

# Go back to the interrupted code. First fetch its state from the frame.
vector_exit:
        l32e    a10, a1, -12            # PS and SAR
        l32e    a12, a1, -20            # LBEG
        l32e    a13, a1, -24            # LEND
        l32e    a14, a1, -28            # LCOUNT
        l32dis.epc a11, a1              # the address to go on from

# Each of these hands its register to the state that its number names, and then reloads it.
vector_restore:
        l32e    a8, a1, -64
        l32e    a9, a1, -64
        l32e    a10, a1, -60            # PS and SAR
        l32e    a11, a1, -48            # EPC
        l32e    a12, a1, -44            # LBEG
        l32e    a13, a1, -40            # LEND
        l32e    a14, a1, -36            # LCOUNT
        l32e    a15, a1, -64            # a15 ends it: the core goes to EPC

# Nobody handles this fault. Halt with a0 to a15 as they were, for whoever looks.
        .align  4
unhandled_exception:
        rsr.wb  a3
        bbci    a3, 30, 1f              # without windows they are gone
        rotw    -1
        l32i    a8, a9, 32
        l32i    a10, a9, 40
        l32i    a11, a9, 44
        l32i    a12, a9, 48
        l32i    a13, a9, 52
        l32i    a14, a9, 56
        l32i    a15, a9, 60
        l32i    a9, a9, 36
1:      halt    0

# A line was enabled, and given no handler.
        .align  4
unhandled_interrupt:
        entry   a1, 32
        break   1, 15
        retw
        .endif

        .if     !PLAIN_RESET
# A shared reset vector lets each core have a handler of its own.
# The core's number picks one from a table.
        .align  4
_SharedReset:
        rsr.prid a0                     # which core is this?
        extui   a0, a0, 0, 4            # its number is in bits 3:0
        li      a2, _ResetTable
        addx4   a0, a0, a2              # a word for each core
        l32i    a0, a0, 0
        jx      a0
        .endif

# A board may need to act before anything else. A hook of 0 is skipped.
        .align  4
_ResetHandler:
        li      a2, __reset_hook
        beqz    a2, reset_arm           # no hook is linked
        callx0  a2

# Tell the core where its interrupt table and its dispatch vector are.
reset_arm:
        li      a2, interrupt_table
        wsr.isb a2                      # the interrupt table
        li      a2, _DispatchVector
        wsr.vecbase a2                  # the dispatch vector

# The I-cache holds rubbish at power-on. One iii clears a set in all four ways,
# so 0x1000 bytes, which is one way, covers all 16 KiB.
reset_cache:
        li      a2, 0x1000
        movi    a3, 0
1:      iii     a3, 0                   # four 64-byte lines a turn
        iii     a3, 64
        iii     a3, 128
        iii     a3, 192
        addmi   a3, a3, 256
        bltu    a3, a2, 1b              # sixteen turns
        isync                           # fetch nothing until that is done

# This write of MEMCTL selects the cache ways, which is what turns the I-cache on.
reset_defaults:
        li      a2, 0xFFFFFF08
        wsr.memctl a2                   # every way, and branch prediction
        li      a2, 0x3044
        wsr.prefctl a2                  # the default prefetch settings

# Until WB.S is 1, entry and retw trap, so no C function can run.
reset_windows:
        movi    a2, 1
        slli    a2, a2, 30
        wsr.wb  a2                      # register windows on
        rsync

# One handler holds both ways to set up the MPU.
# It takes the table when one is linked with a count above 0.
reset_mpu:
        li      a2, __mpu_table
        li      a3, __mpu_table_rows
        beqz    a2, mpu_from_cacheattr  # no table
        beqz    a3, mpu_from_cacheattr  # an empty table

# Start from a clean MPU: nothing enabled, and entries 0 to 14 at address 0.
mpu_clear:
        movi    a4, 0
        wsr.mpuenb a4                   # the background now applies everywhere
        movi    a5, 0                   # attributes: only the entry's number
        movi    a6, 15
1:      wptlb   a5, a4                  # attributes first, then the address
        addi    a5, a5, 1
        bltu    a5, a6, 1b

# Take the rows last to first, into entries 15 downwards.
# That order keeps the start addresses rising after every write.
mpu_from_table:
        addx8   a3, a3, a2              # just past the last row
        movi    a7, -32                 # a mask for all but the entry's number
1:      addi    a3, a3, -8
        l32i    a4, a3, 0               # the start address, with the enable bit
        l32i    a5, a3, 4               # rights and memory type
        and     a5, a5, a7
        or      a5, a5, a6              # put in the entry's number
        wptlb   a5, a4
        addi    a6, a6, -1
        bltu    a2, a3, 1b
        j       reset_enable

# Without a table, each nibble of one packed word describes 512 MiB.
# They fill entries 15 down to 8, from the top of memory.
mpu_from_cacheattr:
        li      a2, 0x44414444
        li      a3, cacheattr_choices
        li      a4, 0xE0000001          # the top 512 MiB, enabled
        li      a7, 0x20000000
        movi    a6, 7
1:      extui   a5, a2, 28, 4           # the top nibble
        bltui   a5, 5, 2f
        movi    a5, 0                   # 5 and up pick the first choice
2:      addx4   a5, a5, a3
        l32i    a5, a5, 0               # each choice holds entry number 8
        add     a5, a5, a6              # add 7 down to 0
        wptlb   a5, a4
        slli    a2, a2, 4
        sub     a4, a4, a7
        addi    a6, a6, -1
        bgez    a6, 1b

# These two bits are the loop buffer and branch prediction, not the cache.
reset_enable:
        rsr.memctl a2
        movi    a3, 0x09
        or      a2, a2, a3
        wsr.memctl a2

# A second hook, now that the cache and the MPU are ready.
reset_user_init:
        li      a2, __reset_user_init
        beqz    a2, 1f                  # no hook is linked
        callx0  a2
1:
        .if     ROM_UNPACK
# Copy initialised data out of ROM. The table has triples of destination,
# end and source; a triple of zeros ends it.
reset_unpack:
        li      a2, _rom_store_table
1:      l32i    a3, a2, 0               # destination
        l32i    a4, a2, 4               # end
        l32i    a5, a2, 8               # source
        addi    a2, a2, 12
        bgeu    a3, a4, 3f              # nothing to copy
2:      l32i    a6, a5, 0
        s32i    a6, a3, 0
        addi    a5, a5, 4
        addi    a3, a3, 4
        bltu    a3, a4, 2b
        j       1b
3:      or      a3, a3, a4
        or      a3, a3, a5
        bnez    a3, 1b                  # an empty triple is skipped
        isync
        .endif

# Reset is over. Hand the core to the C runtime.
reset_leave:
        movi    a2, 0
        wsr.ms  a2                      # leave the reset state of exception dispatch
        rsync
        li      a0, _start
        callx0  a0                      # never returns

# The C runtime. C needs a stack before anything else.
        .align  4
_start:
        movi    a0, 0                   # no caller: a backtrace ends here
        li      a1, __stack
        .if     !TINY_CRT
        li      a2, __stack_init
        beqz    a2, crt_limit           # no hook is linked
        callx0  a2
        movi    a0, 0
        .endif

# From here on, entry and movsp trap if the stack would grow below ISL.
crt_limit:
        li      a3, _stack_sentry
        addmi   a3, a3, 0x100           # room for a handler's own use
        addi    a3, a3, 15
        srli    a3, a3, 4
        slli    a3, a3, 4               # rounded up to 16
        addi    a3, a3, 1
        wsr.isl a3

# 0x80 is STACK = 4. It is not the window-overflow enable of older cores: WB did that job.
crt_state:
        movi    a3, 0x80
        wsr.ps  a3
        rsync
        .if     TINY_CRT

# C promises that variables without an initial value are 0. Clear them a word at a time.
crt_clear_bss:
        li      a6, _bss_start
        li      a7, _bss_end
        bgeu    a6, a7, crt_calls
1:      s32i    a0, a6, 0
        addi    a6, a6, 4
        bltu    a6, a7, 1b

# The tiny runtime calls main and nothing else.
crt_calls:
        li      a4, main
        callx8  a4
        movi    a2, 1                   # if main returns, try each way to stop
        mov     a3, a10
        simcall
        break   1, 15
1:      j       1b

        .else
        li      a4, __memmap_init
        beqz    a4, crt_clear_bss       # no hook is linked
        callx8  a4

# C promises that variables without an initial value are 0.
# A table lists the ranges to clear, as start and end.
crt_clear_bss:
        li      a6, _bss_table
        li      a7, _bss_table_end
        li      a4, __bss_init
        beqz    a4, 1f                  # no hook is linked
        mov     a10, a6
        mov     a11, a7
        callx8  a4                      # the hook does all of it
        j       crt_calls
1:      l32i    a8, a6, 0               # start
        l32i    a9, a6, 4               # end
        addi    a6, a6, 8
        sub     a10, a9, a8
        bbci    a10, 2, 2f
        s32i    a0, a8, 0               # an odd 4 bytes
        addi    a8, a8, 4
2:      bbci    a10, 3, 3f
        s32i    a0, a8, 0               # an odd 8 bytes
        s32i    a0, a8, 4
        addi    a8, a8, 8
3:      srli    a10, a10, 4
        loopnez a10, 4f                 # a hardware loop: it needs no branch
        s32i    a0, a8, 0               # 16 bytes a turn
        s32i    a0, a8, 4
        s32i    a0, a8, 8
        s32i    a0, a8, 12
        addi    a8, a8, 16
4:      bltu    a6, a7, 1b

# Ordinary C functions can run now. callx8 leaves the return address in a8.
crt_calls:
        li      a4, board_init
        callx8  a4
        rsr.prid a5
        extui   a5, a5, 0, 4
        beqz    a5, 1f                  # core 0 alone skips the next call
        li      a4, _init_reent_bss
        callx8  a4
1:      li      a4, __clibrary_init
        callx8  a4
        li      a4, main
        callx8  a4
        li      a4, exit                # main does not return, but if it did
        callx8  a4

# This board needs no setup.
        .align  4
board_init:
        entry   a1, 32
        retw

# Every core but 0 gets C library state of its own.
        .align  4
_init_reent_bss:
        entry   a1, 32
        li      a2, _reent
        rsr.prid a3
        s32i    a3, a2, 0               # note whose state it is
        retw

# Set up the C library. This one only notes that it has run.
        .align  4
__clibrary_init:
        entry   a1, 32
        li      a2, clibrary_ready
        movi    a3, 1
        s32i    a3, a2, 0
        retw

# Stop with the status in a2.
        .align  4
exit:
        entry   a1, 32
        mov     a3, a2
        movi    a2, 1
        simcall
1:      j       1b
        .endif

# main is the dispatch loop. It sleeps until the host posts a request.
# The real protocol is not published; this mailbox is the model's own.
        .align  4
main:
        entry   a1, 32
        .if     KERNELS
        call8   kernel_init
        .endif
        li      a2, host_mailbox
dispatch_idle:
        waiti   0                       # boot ends here
        l32i    a3, a2, 0               # the command
        beqi    a3, 1, dispatch_start
        beqi    a3, 2, dispatch_kernel
        beqi    a3, 3, dispatch_address
        j       dispatch_idle

# A library was loaded: call its init, unless that is 0, and then its start symbol.
dispatch_start:
        l32i    a4, a2, 4               # init
        beqz    a4, 1f
        callx8  a4
1:      l32i    a4, a2, 8               # the start symbol
        li      a10, start_context      # its argument
        j       dispatch_call

# The host names the function itself, and its first argument.
dispatch_address:
        l32i    a4, a2, 4
        l32i    a10, a2, 8
        .if     KERNELS
        li      a11, ARGUMENT_3         # what a kernel finds in a3 to a7 on a device
        rsr.prid a12
        li      a13, ARGUMENT_5
        li      a14, ARGUMENT_6
        li      a15, ARGUMENT_7
        j       kernel_call
        .else
        j       dispatch_call
        .endif

# The key is opcode << 24 | spec << 16. A function that was registered for the opcode comes first.
dispatch_kernel:
        l32i    a3, a2, 4               # the key
        .if     !KERNELS
        extui   a5, a3, 24, 8
        movi    a4, 0xF0
        beq     a5, a4, dispatch_table  # only the table tells the specs of 0xF0 apart
        li      a4, registered_kernels
        addx4   a4, a5, a4
        l32i    a4, a4, 0
        bnez    a4, dispatch_call
        .endif

# Scan kernel_info_table for the row whose first word is the key.
dispatch_table:
        l32i    a5, a2, 8               # the table's start
        l32i    a6, a2, 12              # and its end
1:      bgeu    a5, a6, dispatch_miss
        l32i    a4, a5, 0
        addi    a5, a5, 8
        bne     a4, a3, 1b
        addi    a5, a5, -4
        l32i    a4, a5, 0               # the kernel's address, which the loader relocated

# Run the library's code, and pass what it returns to the host.
dispatch_call:
        callx8  a4
dispatch_returned:
        s32i    a10, a2, 20             # the callee's a2 is our a10
        movi    a3, 1                   # served
        j       dispatch_reply

# No row matches. Tell the host, and go on.
dispatch_miss:
        movi    a3, 2                   # missed

# Post the status, clear the command, and sleep again.
dispatch_reply:
        s32i    a3, a2, 16
        movi    a3, 0
        s32i    a3, a2, 0
        j       dispatch_idle

        # The start symbol's context has three services that we know of. The names are ours, and each
# takes the context's handle first.

# share(handle, &first, &second) stores two pointers. What they lead to is not published.
        .align  4
        .if     !KERNELS
service_share:
        entry   a1, 32
        .endif
share_pointers:
        li      a5, UNPUBLISHED + 0x90000
        s32i    a5, a3, 0
        li      a5, UNPUBLISHED + 0xA0000
        s32i    a5, a4, 0
        .if     KERNELS
        retw
        .else
        j       service_done

# register(handle, opcode, function) notes the kernel for an opcode.
        .align  4
service_register:
        entry   a1, 32
        extui   a3, a3, 0, 8
        li      a5, registered_kernels
        addx4   a5, a3, a5
        s32i    a4, a5, 0
service_done:
        li      a5, context_used        # tell the host that the start symbol's result counts
        s32i    a5, a5, 0
        movi    a2, 0                   # success
        retw

# abort(handle, code) does not return.
        .align  4
service_abort:
        entry   a1, 32
        movi    a2, 1                   # exit, with the code in a3
        simcall
1:      j       1b

        .endif

        .if     KERNELS

# Leave iDMA as a kernel finds it: enabled, having run the first descriptor of the ring.
        .align  4
kernel_init:
        entry   a1, 32
        movi    a3, 0x7F
        wsr.cpenable a3
        .macro  idma offset, value
        li      a2, 0x110000 + \offset
        li      a3, \value
        wer     a3, a2
        .endm
        idma    0x00, 0x40080           # SETTINGS: fetch from DESC_START
        idma    0x08, dma_ring
        idma    0x14, 1                 # CONTROL: enable
        idma    0x10, 1                 # DESC_INC
        addi    a2, a2, -4
1:      rer     a3, a2                  # NUM_DESC
        bnez    a3, 1b
        retw
        .endif

# Tables. IRAM allows loads, so they can lie beside the code where there is room.
        .if     !VECTOR
        .data
        .endif
        .align  4
        .if     !PLAIN_RESET
_ResetTable:
        .rept   16
        .word   _ResetHandler
        .endr
        .endif

cacheattr_choices:
        .word   0x00006008, 0x000F7708, 0x000D5708, 0x000C4708, 0x00006708

        .if     MPU_CACHEATTR
        .set    __mpu_table, 0
        .set    __mpu_table_rows, 0
        .else
# The vendor's rows are not published, so these are our own. A row starts at its address,
# or a page above the row before it if that is higher. Kernels may use every address.
        .set    floor, 0
        .macro  row address, rights, type
        .if     \address > floor
        .set    floor, \address
        .endif
        .word   floor | 1, (\type << 12) | ((\rights | 7 * KERNELS) << 8)
        .set    floor, floor + 0x1000
        .endm
        .set    __mpu_table_rows, 16
__mpu_table:
        row     0, 5, 0x06                      # this code: read and execute
        row     0x1000, 7, 0x06                 # the rest of IRAM, with the code window
        row     DRAM, 6, 0x06                   # our data: read and write
        row     stack_guard, 0, 0x06            # a page that nothing may touch
        row     _stack_sentry, 6, 0x06          # the stack
        row     __stack, 7, 0x06                # the rest of DRAM, with the data window
        row     0x10000000, 7, 0xF7             # beyond the core, one of each memory type in turn
        row     0x20000000, 7, 0xD5
        row     0x30000000, 7, 0xC4
        row     0x40000000, 7, 0x06
        row     0x60000000, 7, 0xF7
        row     0x80000000, 7, 0xD5
        row     0xA0000000, 7, 0xC4
        row     0xC0000000, 7, 0x06
        row     0xE0000000, 7, 0xF7
        row     0xF0000000, 7, 0x06
        .endif

_bss_table:
        .word   _bss_start, _reent
        .word   _reent, _bss_end
_bss_table_end:

        .macro  initial_settings
        .ascii  "q7dbg firmware\0\0"
        .endm
        .if     ROM_UNPACK
_rom_store_table:
        .word   settings, settings, settings_in_rom
        .word   settings, settings + 16, settings_in_rom
        .word   0, 0, 0
settings_in_rom:
        initial_settings
        .endif

# DRAM[0] is the ready word. It comes with the image; no code stores it.
        .section .globstruct, "aw"
ready_word:
        .word   0x6099CB34
log_settings:
        .word   0, 0, 0, 0, 0
priority_classes:
        .word   0x1000, 0x1000, 0x1000, 0x1000
vendor_mailbox:
        .word   0xFFFFFF00, 0xFFFFFF00, 0xFFFFFF00, 0xFFFFFF00
lowest_pc:
        .word   0, 0
highest_pc:
        .word   0xFFFFFFFF, 0xFFFFFFFF

        .data
settings:
        .if     ROM_UNPACK
        .space  16
        .else
        initial_settings
        .endif

        .if     !KERNELS
# What the start symbol gets. Nobody has published what words 2, 5, 6 and 8 are for.
start_context:
        .word   36, start_context, UNPUBLISHED + 0x20000
        .word   service_abort, service_share, UNPUBLISHED + 0x50000
        .word   UNPUBLISHED + 0x60000, service_register, UNPUBLISHED + 0x80000
        .endif

        .if     VECTOR
        .if     !KERNELS
# A handler for each cause. It gets the frame in a2 and the cause in a3.
exception_table:
        .rept   9
        .word   unhandled_exception
        .endr
        .endif

# For each line, a handler and its argument.
        .macro  interrupt_rows
        .align  8
interrupt_table:
        .rept   LINES
        .word   unhandled_interrupt, 0
        .endr
        .endm
        .if     ISB == 0
        interrupt_rows
        .endif
        .else
        .set    interrupt_table, ISB
        .endif

        .bss
_bss_start:
# A command, three arguments, a status and a result.
host_mailbox:
        .space  24
clibrary_ready:
        .space  4
log_buffer:
        .space  256
_reent:
        .space  64
_bss_end:

        .if     !KERNELS
# The host zero-fills these when it writes the firmware, which keeps the boot short.
context_used:
        .space  4
registered_kernels:
        .space  256 * 4
        .endif

        .if     KERNELS
        .set    stack_guard, DRAM
        .set    _stack_sentry, DRAM
        .set    __stack, STACK_TOP + 32 # main's frame lies above a kernel's stack
        .else
        .section .stack, "aw", @nobits
        .place  .stack, DRAM + 0x1000
stack_guard:
        .space  0x1000
_stack_sentry:
        .space  0x8000
__stack:
        .endif

        .if     VECTOR && ISB
        .section .interrupts, "aw"
        .place  .interrupts, ISB
        interrupt_rows
        .endif

        .if     KERNELS
        .place  .bss, DRAM + 0x400

# The call lies where the real firmware's does, so that a kernel finds the same a0.
        .section .text.call
        .place  .text.call, RETURN_ADDRESS - 3
kernel_call:
        callx8  a4
        j       dispatch_returned

        # Word 3 of the context has the address of the real firmware's share, so ours starts there.
        .if     SHARE
        .section .text.share
        .place  .text.share, SHARE
service_share:
        entry   a1, 32
        j       share_pointers
        .endif

        .section .context, "aw"
        .place  .context, CONTEXT
start_context:
        .word   CONTEXT_0, CONTEXT_1, CONTEXT_2, CONTEXT_3, CONTEXT_4, CONTEXT_5, CONTEXT_6, CONTEXT_7
        .word   CONTEXT_8, CONTEXT_9, CONTEXT_10, CONTEXT_11, CONTEXT_12, CONTEXT_13, CONTEXT_14, CONTEXT_15

        .section .dma_ring, "aw"
        .place  .dma_ring, DMA_RING
dma_ring:
        .word   1, clibrary_ready, clibrary_ready, 4    # a word onto itself
        .space  48

# These handlers lie in the real firmware, so a fault that would go to one stops the core.
        .section .exceptions, "aw"
        .place  .exceptions, EXCEPTION_TABLE
exception_table:
        .word   HANDLER_0, HANDLER_1, HANDLER_2, HANDLER_3, HANDLER_4, HANDLER_5, HANDLER_6, HANDLER_7, HANDLER_8
        .endif
