// What PTX has and a CPU has not: threads that know their place, shuffles, barriers and shared memory.
#ifndef PLICA_GPU_THREADS_H
#define PLICA_GPU_THREADS_H

#include "jit/emit/memory.h"
#include "jit/gpu/gpu.h"

// Starts a kernel that takes structs of these sizes by value.
void begin_entry(Emitter *e, const char *name, const size_t *sizes, int count);

// Left alone, the assembler takes registers that more blocks would make better use of.
void limit_registers(const Emitter *e, int count);

// One instruction, with LLVM's constraints. It has a result unless `type` is 0.
Term instruction(const Emitter *e, Type type, const char *text, const char *constraints, LLVMValueRef *operands,
                 int count);

// A copy of a float, which LLVM has to compute before this point.
Term pinned(const Emitter *e, Term term);

// These give i64s: a thread's place in its team, and the number and count of teams in the block and in the grid.
Term member_number(Emitter *e, Team team);
Term teams_per_block(Emitter *e, Team team);
Term team_in_block(Emitter *e, Team team);
Term team_number(Emitter *e, Team team);
Term team_count(Emitter *e, Team team);

// A team's leader is its first thread.
Term is_leader(Emitter *e, Team team);
Branch leader_begin(Emitter *e, Team team);
void barrier(Emitter *e, Team team);
void fence(const Emitter *e);
void fence_in_block(const Emitter *e);

// `term` as another thread of the warp has it.
Term from_lane(Emitter *e, Term term, Term lane);
Term from_below(Emitter *e, Term term, int distance);

// The same from one `member` of this thread's group of `lanes` lanes, a power of two.
Term from_group(Emitter *e, Term term, int lanes, int member);

// `term` as the team's leader has it. In a block this is a barrier too.
Term from_leader(Emitter *e, Team team, Term term);

// `term` as the team's leader has it. Only the lanes of this thread's team need be present.
Term from_first(Emitter *e, Team team, Term term);

// `term` as the lane has it whose number differs in those bits. Only the lanes of this thread's team need be present.
Term from_partner(Emitter *e, Team team, Term term, int flipped_bits);

// The lanes that are running together and have the same `address`, as bits.
Term lanes_with(Emitter *e, LLVMValueRef address);

// `term` as one of those `peers` has it.
Term from_peer(Emitter *e, Term peers, Term term, Term lane);

// A barrier, which gives the number of the team's threads in which `condition` holds, as a u32.
Term count_in_team(Emitter *e, Team team, Term condition);

// The lanes in which `condition` holds, as the bits of a u32.
Term ballot(Emitter *e, Term condition);

// How many of the `lanes`, which are bits, come before this one.
Term lanes_before(Emitter *e, Term lanes);

// A value as one or two u32s, and back.
int word_count(Type type);
Term nth_word(Emitter *e, Term term, int word);
Term from_words(Emitter *e, Type type, const Term *words);

// A row of elements anywhere, or new in the block's shared memory. With no `count`, what the launch asked for.
View *row_at(const Emitter *e, Type type, LLVMValueRef data);
View *shared_row(const Emitter *e, Type type, int count);
Term load_at(Emitter *e, const View *row, Term index);
void store_at(Emitter *e, const View *row, Term index, Term value);

// Asks the second-level cache for the elements [begin, end) of a row, with a line for each thread of the team.
void prefetch_span(Emitter *e, Team team, const View *row, Term begin, Term end);

// A variable that the assembler cannot move from the stack to a register. Nor can LLVM, across forget_value().
Variable variable_in_memory(Emitter *e, Term initial);
void forget_value(const Emitter *e, Variable variable);

// Lets LLVM join accesses to neighbouring elements.
void assume_aligned(Emitter *e, LLVMValueRef address);

// Relaxed, and returns what was there.
Term atomic_at(Emitter *e, LLVMAtomicRMWBinOp op, const View *row, Term index, Term value);

// Takes the last coordinate off a position that is not negative.
Term split_off(Emitter *e, Term *position, Term size);

// for (index = begin; index < end; index += step), where the step is no constant.
Loop stride_begin(Emitter *e, Term begin, Term end, Term step);

#endif
