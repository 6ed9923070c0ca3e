// Emits PTX for every case and every routine, and has ptxas assemble it. That takes the CUDA toolkit, but no GPU.
#include "lib/api/program.h"
#include "tests/support/calling.h"
#include "tests/support/cases.h"

#include <stdlib.h>

static Cases cases;

static plica_status assemble(const char *ptx, unsigned phases, const char *const *names, Code *code, void **module) {
    (void)code, (void)module;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        REQUIRE(!(phases >> phase & 1) || strstr(ptx, FORMAT(".entry %s(", names[phase])), "%s is no entry",
                names[phase]);
    char path[] = "/tmp/plica-ptx-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    REQUIRE(file && fputs(ptx, file) >= 0 && !fclose(file), "cannot write %s", path);
    REQUIRE(!system(FORMAT("ptxas -O0 -arch=sm_90 -o /dev/null %s", path)), "ptxas refuses %s", path);
    remove(path);
    return PLICA_OK;
}

static void unload(void *module) {
    (void)module;
}

static Jit *new_jit(void) {
    static const Loader assembler = {assemble, unload};
    Jit *jit;
    EXPECT_OK(jit_create_ptx("off", &assembler, &jit));
    return jit;
}

// The kernels take turns at the teams, and at the other choices that a launch makes.
static const Schedule *schedule_for(const Kernel *kernel, int turn) {
    Schedule *schedule = clear_schedule(arena_allocate(&test_arena, schedule_room(kernel)), kernel);
    bool wide = kernel_sizes(kernel->node).count && !kernel->nested && turn % 3 && turn % 2;
    schedule->gpu.team = turn % 3 ? TEAM_WARP + turn % 3 - 1 : TEAM_THREAD;
    schedule->gpu.cooperates = turn % 3 && can_cooperate(kernel);
    EACH (nest, kernel->nests) {
        schedule->nests[nest_at] = (NestSchedule){.runs = 1, .run = wide && !nest->sinks.compacts ? 2 : 1};
        schedule->nests[nest_at].row_team = schedule->gpu.team;
    }
    schedule->gpu.partials_in_flight = 2;
    schedule->gpu.prefetch_distance = turn % 4 * 128;
    schedule->gpu.loop_nodes = 1000;
    schedule->gpu.aligned = kernel->nested ? ALIGNED_ROWS : ALIGNED_RUNS;
    schedule->gpu.combiner = TEAM_WARP + turn % 2;
    schedule->gpu.stack = (uint8_t)(!schedule->gpu.cooperates && turn % 5 == 0);
    if (schedule->gpu.team == TEAM_WARP && can_tile_registers(kernel)) {
        schedule->gpu.tile_lanes = WARP_THREADS;
        schedule->gpu.down = (int8_t)(kernel_sizes(kernel->node).count - 2);
        schedule->nests[0].runs = (uint8_t)(schedule->gpu.down < 0 ? 1 : 2);
        schedule->gpu.cooperates = false;
    }
    schedule->gpu.group = (uint8_t)(schedule->gpu.team == TEAM_WARP && can_group_segments(kernel) ? 4 : 0);
    if (kernel->permute && can_copy_target(kernel->permute) && wide)
        schedule->strategy = STRATEGY_PRIVATE;
    EACH (argument, kernel->arguments)
        if (argument.rank)
            fix_stride(argument_schedule(schedule, argument_at), argument.rank - 1, 1);
    return schedule;
}

static void assemble_plan(Jit *jit, const Plan *plan, int turn) {
    EACH (kernel, plan->kernels) {
        Linked *linked;
        if (!is_outermost(plan, kernel))
            continue;
        EXPECT_OK(jit_compile(jit, kernel, schedule_for(kernel, turn + kernel_at), &(Code){0}, &linked));
        jit_release(jit, linked);
    }
}

START_TEST(a_case_assembles) {
    const Case *c = &cases.items[_i];
    plica_program *program;
    if (!expect_compilation(c, compile_with_options((plica_options){.device = "cpu"}, c->text, &program), "compiled"))
        return;
    Jit *jit = new_jit();
    assemble_plan(jit, plica_function_at(program, 0)->plan, _i);
    jit_destroy(jit);
    plica_program_free(program);
}
END_TEST

START_TEST(the_routines_assemble) {
    Jit *jit = new_jit();
    EXPECT_OK(jit_routine(jit, (Routine){(Task)(_i % TASK_MATHS), (Type)_i}, &(Code){0}));
    jit_destroy(jit);
}
END_TEST

START_TEST(a_maths_function_assembles) {
    Jit *jit = new_jit();
    for (Type type = PLICA_F32; type <= PLICA_F64; type++)
        EXPECT_OK(jit_routine(jit, (Routine){(Task)(TASK_MATHS + _i), type}, &(Code){0}));
    jit_destroy(jit);
}
END_TEST

static void expect_refusal(const char *libdevice, const char *cause) {
    plica_program *program;
    Linked *linked;
    Jit *jit = new_jit();
    EXPECT_OK(compile_with_options((plica_options){.device = "cpu"}, "export fn f(x: f32[n]) -> f32[n] { sin(x) }",
                                   &program));
    const Plan *plan = plica_function_at(program, 0)->plan;
    const Kernel *kernel = plan->kernels.items[0];
    setenv("PLICA_LIBDEVICE", libdevice, true);
    plica_status status = jit_compile(jit, kernel, schedule_for(kernel, 0), &(Code){0}, &linked);
    unsetenv("PLICA_LIBDEVICE");
    EXPECT_STATUS(status, PLICA_ERROR_DEVICE);
    EXPECT_MESSAGE(cause);
    jit_destroy(jit);
    plica_program_free(program);
}

START_TEST(an_unusable_libdevice_is_named) {
    expect_refusal("tests/gpu/absent.bc", "libdevice at tests/gpu/absent.bc: No such file");
    expect_refusal("tests/gpu/run", "libdevice at tests/gpu/run: it is not bitcode");
}
END_TEST

int main(void) {
    Suite *suite = suite_create("ptx");
    cases = read_cases();
    EACH (c, cases)
        add_named_test(suite, c.name, a_case_assembles, c_at);
    for (Type type = PLICA_BOOL; type <= PLICA_F64; type++)
        add_named_test(suite, FORMAT("a routine for %s", type_name(type)), the_routines_assemble, (int)type);
    for (Op op = 0; op < OP_COUNT; op++)
        if (operators[op].flags & LIBRARY)
            add_named_test(suite, FORMAT("a routine for %s", operators[op].spelling), a_maths_function_assembles,
                           (int)op);
    ADD_TEST(suite, an_unusable_libdevice_is_named);
    return run_named_tests(suite);
}
