// Generates code for every operator, type and skeleton for each instruction set, whether or not this machine runs it.
//
// The library has only its own architecture's code generator. The others come from the shared LLVM that tests link.
#include "jit/machine.h"
#include "jit/target/symbols.h"
#include "jit/target/target.h"
#include "lib/analysis/uses.h"
#include "lib/api/program.h"
#include "runtime/cpu/loops.h"
#include "tests/support/calling.h"
#include "tests/support/inspection.h"
#include "tests/support/skeletons.h"

#include <ctype.h>
#include <llvm-c/Object.h>

typedef struct Processor {
    const char *triple, *cpu;
    Isa isa;
    const char *vector_sum; // of f32s, in its assembly
} Processor;

static const Processor targets[] = {
    {"x86_64-linux-gnu", "x86-64-v2", ISA_SSE, "\taddps\t%xmm"},
    {"x86_64-linux-gnu", "x86-64-v3", ISA_AVX2, "\tvaddps\t%ymm"},
    {"x86_64-linux-gnu", "x86-64-v4", ISA_AVX512, "\tvaddps\t%zmm"},
    {"aarch64-linux-gnu", "generic", ISA_NEON, ".4s, v"},
};

static Specimens skeletons;

// ---- Generating ----

static LLVMMemoryBufferRef generate(const Processor *target, CodeRequest request) {
    Machine machine = {.isa = target->isa};
    LLVMMemoryBufferRef bytes;
    memcpy(request.names, (const char *[PHASE_COUNT]){"main", "reduce", "combine"}, sizeof request.names);
    note_progress(FORMAT("a %s for %s %s", skeleton_name(request.kernel), target->triple, target->cpu));
    EXPECT_OK(create_target(target->triple, target->cpu, "", &machine.target));
    EXPECT_OK(machine_make(&machine, &request, &bytes, &(unsigned){0}));
    LLVMDisposeTargetMachine(machine.target);
    return bytes;
}

// The library lists SLEEF's functions only for its own architecture.
static bool is_linkable(const Processor *target, const char *name) {
    Isa host;
    find_level(NULL, &host);
    bool foreign = (host == ISA_NEON) != (target->isa == ISA_NEON);
    if (foreign && strstr(name, "Sleef_") == name)
        return strstr(name, maths_suffix(target->isa));
    for (int at = 0; at < symbol_count; at++)
        if (!strcmp(symbols[at].name, name))
            return true;
    return false;
}

// What LLVM has no instruction for becomes a call, to a function that a kernel may not be able to reach.
static void check_imports(const Processor *target, LLVMMemoryBufferRef object) {
    char *message = NULL;
    LLVMBinaryRef binary = LLVMCreateBinary(object, NULL, &message);
    REQUIRE(binary, "%s", message);
    LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
    for (; !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol)) {
        const char *name = LLVMGetSymbolName(symbol);
        LLVMMoveToContainingSection(section, symbol);
        bool imported = LLVMObjectFileIsSectionIteratorAtEnd(binary, section) && strcmp(name, "plica") != 0;
        REQUIRE(!imported || is_linkable(target, name), "code for %s calls %s", target->cpu, name);
    }
    LLVMDisposeSymbolIterator(symbol);
    LLVMDisposeSectionIterator(section);
    LLVMDisposeBinary(binary);
}

// The schedule that the same launch would have on that processor. Only its loops depend on the instruction set.
static const Schedule *reschedule(const Processor *target, const Kernel *kernel, const Schedule *own) {
    Schedule *schedule = arena_copy(&test_arena, own, schedule_bytes(own));
    Tuning tuning = tuning_for_this_machine();
    schedule_loops(schedule, kernel, &instruction_sets[target->isa], &tuning, &(Switches){0});
    return schedule;
}

// Every variant that this machine has compiled so far.
static void generate_everywhere(const plica_program *program) {
    const Executable *executable = plica_function_at(program, 0)->executable;
    int count = 0;
    EACH (kernel, executable->plan->kernels)
        for (const Entry *entry = executable->table[kernel_at]; entry; entry = entry->next, count++)
            for (const Processor *target = targets; target < targets + COUNT_OF(targets); target++) {
                LLVMMemoryBufferRef object =
                    generate(target, (CodeRequest){kernel, reschedule(target, kernel, entry->schedule),
                                                   .product = PRODUCT_OBJECT});
                check_imports(target, object);
                LLVMDisposeMemoryBuffer(object);
            }
    ck_assert_int_gt(count, 0);
}

static plica_program *must_prepare(const char *text) {
    plica_program *program = must_compile(1, text);
    EXPECT_OK(plica_prepare(plica_function_at(program, 0)));
    return program;
}

START_TEST(sums_are_vectors) {
    plica_program *program = must_prepare("export fn f(x: f32[n]) -> f32[n] { x + x }");
    const Entry *entry = plica_function_at(program, 0)->executable->table[0];
    const Kernel *kernel = plan_of(program)->kernels.items[0];
    const Schedule *schedule = reschedule(&targets[_i], kernel, entry->schedule);
    LLVMMemoryBufferRef assembly = generate(&targets[_i], (CodeRequest){kernel, schedule, .product = PRODUCT_ASSEMBLY});
    const char *text = arena_copy(&test_arena, LLVMGetBufferStart(assembly), LLVMGetBufferSize(assembly));
    REQUIRE(strstr(text, targets[_i].vector_sum), "there is no vector sum in:\n%s", text);
    LLVMDisposeMemoryBuffer(assembly);
    plica_program_free(program);
}
END_TEST

// ---- Operators ----

// How a program reaches the operator, given x, y and z of this type; NULL if that takes an array.
static const char *use_of(Op op, Type type) {
    const Operator *row = &operators[op];
    switch (op) {
    case OP_NEG: return "-x";
    case OP_NOT: return type == PLICA_BOOL ? "!x" : "~x";
    case OP_SELECT: return "if x < z { y } else { z }";
    case OP_BITCAST: return type_in(type, FLOATS) ? "from_bits(to_bits(x) + 1)" : NULL;
    default: break;
    }
    if (row->flags & PRIVATE)
        return NULL;
    const char *operands[] = {[1] = "x", [2] = "x, y", [3] = "x, y, z"};
    return isalpha(*row->spelling) ? FORMAT("%s(%s)", row->spelling, operands[row->arity])
                                   : FORMAT("x %s y", row->spelling);
}

// Each operator and conversion of the type, as the fields of one result. `element` is "i" for varying operands.
static const char *operators_text(Type type, const char *element) {
    const char *types = "", *values = "", *name = type_name(type);
    for (Op op = 0; is_scalar_op(op); op++)
        if (type_in(type, operators[op].types) && use_of(op, type)) {
            types = FORMAT("%s%s, ", types, operators[op].flags & COMPARES ? "bool" : name);
            values = FORMAT("%s%s, ", values, use_of(op, type));
        }
    for (Type to = PLICA_BOOL; to <= PLICA_F64; to++) {
        types = FORMAT("%s%s, ", types, type_name(to));
        values = FORMAT("%s%s(x), ", values, type_name(to));
    }
    return FORMAT("export fn f(a: %s[n], b: %s[n], c: %s[n]) -> (%s)[n] {\n"
                  "    generate(n, |i| { let (x, y, z) = (a[%s], b[%s], c[i]); (%s) })\n"
                  "}",
                  name, name, name, types, element, element, values);
}

static void note_operator(const Node *node, void *used) {
    ((bool *)used)[node->op] = true;
}

// So that none has been simplified away, and a new one cannot be forgotten.
static void expect_operator(const plica_program *program, Op op) {
    bool used[OP_COUNT] = {0};
    EACH (kernel, plan_of(program)->kernels)
        walk_region(kernel->node->body, note_operator, used);
    REQUIRE(used[op], "no kernel has the operator `%s`", operators[op].spelling);
}

static void check_operators(Type type, const char *element) {
    plica_program *program = must_prepare(operators_text(type, element));
    for (Op op = 0; is_scalar_op(op); op++)
        if (type_in(type, operators[op].types) && use_of(op, type))
            expect_operator(program, op);
    generate_everywhere(program);
    plica_program_free(program);
}

START_TEST(every_operator) {
    check_operators((Type)_i, "i");
    check_operators((Type)_i, "n / 2");
}
END_TEST

START_TEST(every_operator_on_indices) {
    plica_program *program = must_prepare(
        "export fn f(a: i64[m, n], to: i64[k]) -> (i64[m, n], i64[k], i64[_, _]) {\n"
        "    let around = stencil(a, CLAMP, a, MIRROR, a, WRAP, |p, q, r| p[1, -1] + q[1, -1] + r[1, -1]);\n"
        "    (around, gather(flatten(a), to), reshape(to, (m, n)))\n"
        "}");
    for (Op op = 0; is_scalar_op(op); op++)
        if (operators[op].types == INDICES)
            expect_operator(program, op);
    generate_everywhere(program);
    plica_program_free(program);
}
END_TEST

START_TEST(contractions) {
    plica_program *program = must_prepare("export fn f(a: f32[m, k], b: f32[n, k]) -> f32[m, n] {\n"
                                          "    matmul(2 * a, transpose(b))\n"
                                          "}");
    ck_assert_int_gt(switch_uses(plan_of(program)->function->switches, SWITCH_CONTRACT), 0);
    generate_everywhere(program);
    plica_program_free(program);
}
END_TEST

// ---- Skeletons ----

static void launch(const plica_program *program, const char *text, Inputs inputs) {
    Sample sample = make_sample(text, inputs);
    expect_agreement(&sample, program, PACKED);
    free_sample(&sample);
}

// Long rows, with streaming stores; and then short rows, or strides.
START_TEST(every_skeleton) {
    Specimen skeleton = skeletons.items[_i];
    plica_program *program = must_compile(2, skeleton.text);
    engine_of(program)->tuning->cache_bytes = 1 << 14;
    launch(program, skeleton.text, (Inputs){{0, 3, 1 << 14}});
    launch(program, skeleton.text, skeleton.rank == 2 ? (Inputs){{0, 9001, 3}} : (Inputs){{0, 0, 20001}, 0, GAPPED});
    generate_everywhere(program);
    plica_program_free(program);
}
END_TEST

// Permutes of a narrow integer and of a float, and what lambdas may hold.
static const char *const others[] = {
    "i64 { i64(permute(fill(7, i8(1)), a & 3, i8(a), max)[2]) }",
    "f32[7] { permute(fill(7, f32(1)), a & 3, f32(a), +) }",
    "i64[n] { map(a, |v| { var x = abs(v); while x > 1 { x = x / 2; } x }) }",
    "i64[n] { map(a, |v| { var row = iota(4); row[v & 3] = 9; sum(scan(filter(row, |r| r > v), +)) }) }",
    "i64[n] { map(a, |v| sort(generate(3, |k| k * v))[1]) }",
};

START_TEST(every_strategy) {
    const char *text = FORMAT("export fn f(a: i64[n]) -> %s", others[_i]);
    plica_program *program = must_compile(2, text);
    for (int at = STRATEGY_SERIAL; at <= STRATEGY_LOCKED; at++) {
        Strategy strategy = (Strategy)at;
        engine_of(program)->strategy = &strategy;
        launch(program, text, (Inputs){{0, 0, 20000 + 4 * strategy}});
    }
    generate_everywhere(program);
    plica_program_free(program);
}
END_TEST

// ---- Haste ----

// Its checked reads take more instructions on every target than machine.c optimises.
static const char *huge_lambda(void) {
    const char *body = "";
    for (int line = 0; line < 1000; line++)
        body = FORMAT(line % 100 ? "%ss += a[i + %d];" : "%sif s > 3 { s = a[i + %d] / 2; }", body, line);
    return FORMAT("export fn f(a: f32[n]) -> f32[_] { generate(n - 1000, |i| { var s = a[i]; %s s }) }", body);
}

START_TEST(a_huge_kernel) {
    enter_processor(_i);
    const char *text = huge_lambda();
    plica_program *program = must_compile(1, text);
    launch(program, text, (Inputs){{0, 0, 1203}});
    plica_program_free(program);
}
END_TEST

int main(void) {
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
    Suite *suite = suite_create("targets");
    ADD_TEST_FOR_EACH(suite, sums_are_vectors, COUNT_OF(targets));
    for (Type type = PLICA_BOOL; type <= PLICA_F64; type++)
        add_named_test(suite, FORMAT("operators on %s", type_name(type)), every_operator, type);
    ADD_TEST(suite, every_operator_on_indices);
    ADD_TEST(suite, contractions);
    skeletons = exact_skeletons();
    EACH (skeleton, skeletons)
        add_named_test(suite, skeleton.name, every_skeleton, skeleton_at);
    ADD_TEST_FOR_EACH(suite, every_strategy, COUNT_OF(others));
    add_test_per_processor(suite, "a huge kernel", a_huge_kernel, 0);
    return run_named_tests(suite);
}
