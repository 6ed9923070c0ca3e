// When machine code is made, shared and freed.
#include "jit/host.h"
#include "jit/linker.h"
#include "jit/machine.h"
#include "tests/support/calling.h"
#include "tests/support/inspection.h"

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>

static const char two_kernels[] = "export fn f(a: f32[n], k: i64) -> f32[n] { if k > 0 { a * 2 } else { cumsum(a) } }";

static void expect_counts(const plica_program *program, int held, int compiled) {
    JitCounts counts = jit_counts(engine_of(program)->jit);
    REQUIRE(counts.held == held && counts.compiled == compiled, "%d variants are held and %d compiled, not %d and %d",
            counts.held, counts.compiled, held, compiled);
}

static void call_with(const plica_program *program, int64_t length, int64_t k, Placement placement) {
    Sample sample = make_sample(two_kernels, (Inputs){{0, 0, length}, k, placement});
    expect_agreement(&sample, program, PACKED);
    free_sample(&sample);
}

START_TEST(variants_are_made_on_first_need) {
    plica_program *program = must_compile(2, two_kernels);
    expect_counts(program, 0, 0);
    call_with(program, 1000, 1, PACKED);
    call_with(program, 70000, 1, PACKED_SHIFTED);
    expect_counts(program, 1, 1);
    call_with(program, 1000, 1, REVERSED);
    expect_counts(program, 2, 2);
    call_with(program, 1000, 0, PACKED);
    call_with(program, 1000, 1, PACKED);
    expect_counts(program, 3, 3);
    plica_program_free(program);
}
END_TEST

START_TEST(preparing_leaves_nothing_for_packed_calls_to_compile) {
    plica_program *program = must_compile(2, two_kernels);
    EXPECT_OK(plica_prepare(plica_function_at(program, 0)));
    expect_counts(program, 2, 2);
    for (int64_t length = 1; length < 200000; length *= 10)
        for (int k = 0; k < 2; k++)
            call_with(program, length, k, PACKED);
    EXPECT_OK(plica_prepare(plica_function_at(program, 0)));
    call_with(program, 100000, 1, PACKED);
    expect_counts(program, 2, 2);
    plica_program_free(program);
}
END_TEST

// The variant comes from a real launch, and the code from a JIT of the test's own.
START_TEST(code_lasts_until_its_last_release) {
    plica_program *program = must_compile(1, two_kernels);
    call_with(program, 1000, 1, PACKED);
    const Launch *launch = latest_launch(program, 0);
    Jit *jit;
    Code code[2];
    Linked *linked[2];
    EXPECT_OK(jit_create(NULL, "off", &jit));
    for (int i = 0; i < 2; i++)
        EXPECT_OK(jit_compile(jit, launch->kernel, launch->schedule, &code[i], &linked[i]));
    ck_assert(code[0].phases[PHASE_MAIN] && !code[0].phases[PHASE_REDUCE] && !code[0].phases[PHASE_COMBINE]);
    ck_assert(code[0].phases[PHASE_MAIN] == code[1].phases[PHASE_MAIN] && jit_counts(jit).compiled == 1);
    for (int i = 0; i < 2; i++) {
        jit_release(jit, linked[i]);
        ck_assert_int_eq(jit_counts(jit).held, 1 - i);
    }
    jit_destroy(jit);
    plica_program_free(program);
}
END_TEST

START_TEST(an_unknown_processor_is_refused) {
    Jit *jit = NULL;
    EXPECT_STATUS(jit_create("abacus", "off", &jit), PLICA_ERROR_ARGUMENT);
    EXPECT_MESSAGE("abacus");
    jit_destroy(jit);
}
END_TEST

// An object whose function calls one that the linker does not have.
static LLVMMemoryBufferRef make_unlinkable(void) {
    Machine machine;
    EXPECT_OK(machine_create(NULL, &machine));
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("", context);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, LLVMAddFunction(module, "f", type), ""));
    LLVMBuildCall2(builder, type, LLVMAddFunction(module, "nowhere_to_be_found", type), NULL, 0, "");
    LLVMBuildRetVoid(builder);
    LLVMMemoryBufferRef bytes;
    ck_assert(!LLVMTargetMachineEmitToMemoryBuffer(machine.target, module, LLVMObjectFile, &(char *){NULL}, &bytes));
    LLVMDisposeBuilder(builder);
    LLVMContextDispose(context);
    LLVMDisposeTargetMachine(machine.target);
    return bytes;
}

START_TEST(a_link_that_fails_names_its_cause) {
    LLVMMemoryBufferRef bytes = make_unlinkable();
    ObjectCode object = {1, LLVMGetBufferSize(bytes), LLVMGetBufferStart(bytes)};
    Linker linker = {0};
    for (int round = 0; round < 2; round++) {
        EXPECT_STATUS(linker_add(&linker, object, (const char *[]){"f"}, &(Code){0}, &(Linkage){0}),
                      PLICA_ERROR_INTERNAL);
        EXPECT_MESSAGE("nowhere_to_be_found");
    }
    ck_assert_ptr_null(linker.slabs.first);
    linker_end(&linker);
    LLVMDisposeMemoryBuffer(bytes);
}
END_TEST

static void expect_filtered(const char *features, bool is_x86, Permitted permitted, const char *expected) {
    char *filtered = filter_features(features, is_x86, permitted);
    ck_assert_str_eq(filtered, expected);
    LLVMDisposeMessage(filtered);
}

START_TEST(features_that_the_kernel_hides_are_turned_off) {
    const char *apx = "+egpr,+cfi,+cf,-sha,+ndd";
    expect_filtered(apx, true, (Permitted){0}, LLVM_VERSION_MAJOR < 22 ? "-egpr,+cfi,-cf,-sha,-ndd" : apx);
    expect_filtered("+avx2,+avx10.1-512", true, (Permitted){0}, "+avx2,-avx10.1-512");
    expect_filtered("+avx2,+avx10.1-512", true, (Permitted){.avx512 = true}, "+avx2,+avx10.1-512");
    expect_filtered("+neon", false, (Permitted){.sha3 = true}, "+neon,-sve,-sve2");
    expect_filtered("+neon,+sve", false, (Permitted){.sve = true, .sve2 = true, .sha3 = true}, "+neon,+sve");
    expect_filtered("", false, (Permitted){.sve = true}, "-sve2,-sha3");
}
END_TEST

int main(void) {
    Suite *suite = suite_create("jit");
    ADD_TEST(suite, variants_are_made_on_first_need);
    ADD_TEST(suite, preparing_leaves_nothing_for_packed_calls_to_compile);
    ADD_TEST(suite, code_lasts_until_its_last_release);
    ADD_TEST(suite, an_unknown_processor_is_refused);
    ADD_TEST(suite, a_link_that_fails_names_its_cause);
    ADD_TEST(suite, features_that_the_kernel_hides_are_turned_off);
    return run_named_tests(suite);
}
