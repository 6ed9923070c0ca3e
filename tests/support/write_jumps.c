// Random nests of `break`, `continue` and `return`. The interpreter sees only what the elaborator has made of them, so
// each is written a second time without jumps, and the program asserts that the two agree.
#include "tests/support/writer.h"

// The same code with jumps, and with a variable `jump` that holds 1 for `continue`, 2 for `break` and 3 for `return`.
typedef struct Twins {
    const char *jumping, *plain;
} Twins;

typedef struct JumpWriter {
    Writer *w;
    const char *digest; // a scalar that depends on the state `s`
    int loops;          // that stand round the code
} JumpWriter;

static Twins write_sequence(JumpWriter j, int depth);

static const char *condition(JumpWriter j) {
    return FORMAT("(%s + c) %% %d == 0", j.digest, (int)roll_between(&j.w->dice, 2, 5));
}

static Twins write_step(JumpWriter j) {
    const char *step = FORMAT("s = (s * 3 + c + %d) & 1023;", (int)roll_between(&j.w->dice, 1, 9));
    return (Twins){step, step};
}

static const Twins jumps[] = {
    {"return s + c;", "s += c; jump = 3;"}, {"break;", "jump = 2;"}, {"continue;", "jump = 1;"}};

static Twins write_jump(JumpWriter j) {
    return jumps[j.loops ? roll_between(&j.w->dice, 0, 2) : 0];
}

static Twins write_arm(JumpWriter j, int depth) {
    Twins arm = write_sequence(j, depth), jump = write_jump(j);
    if (one_in(&j.w->dice, 3))
        return arm;
    return (Twins){FORMAT("%s %s", arm.jumping, jump.jumping), FORMAT("%s if jump == 0 { %s }", arm.plain, jump.plain)};
}

static Twins write_branch(JumpWriter j, int depth) {
    const char *test = condition(j);
    Twins yes = write_arm(j, depth), no = one_in(&j.w->dice, 3) ? write_arm(j, depth) : (Twins){"", ""};
    return (Twins){FORMAT("if %s { %s } else { %s }", test, yes.jumping, no.jumping),
                   FORMAT("if %s { %s } else { %s }", test, yes.plain, no.plain)};
}

static Twins write_loop(JumpWriter j, int depth) {
    static const char *const openings[] = {"for c in 0..3 {",
                                           "for c in 9..0 by -1 {",
                                           "for c in 1..$1 % 5 {",
                                           "for c in 0..$1 % 7 {",
                                           "var fuel = 0; while fuel < 4 { fuel += 1; let c = fuel;",
                                           "var fuel = 0; while { fuel += 1; fuel < 4 } { let c = fuel;"};
    const char *opening = TEXT(j.w, ROLL_AMONG(&j.w->dice, openings), j.digest);
    j.loops++;
    Twins branch = write_branch(j, depth), rest = write_sequence(j, depth);
    return (Twins){FORMAT("%s %s %s }", opening, branch.jumping, rest.jumping),
                   FORMAT("%s if jump == 0 { %s %s if jump == 1 { jump = 0; } } } if jump == 2 { jump = 0; }", opening,
                          branch.plain, rest.plain)};
}

static Twins write_sequence(JumpWriter j, int depth) {
    Twins all = {"", ""};
    for (int64_t count = roll_between(&j.w->dice, 1, 2); count > 0; count--) {
        int64_t kind = depth ? roll_between(&j.w->dice, 0, 2) : 0;
        Twins next = kind == 0 ? write_step(j) : (kind == 1 ? write_branch : write_loop)(j, depth - 1);
        all = (Twins){FORMAT("%s %s", all.jumping, next.jumping),
                      FORMAT("%s if jump == 0 { %s }", all.plain, next.plain)};
    }
    return all;
}

// A loop over a scalar with one way out, in the middle of its trip.
static Twins write_late_exit(JumpWriter j) {
    const char *opening = FORMAT("for c in 0..11 + %s %% 2 {", one_in(&j.w->dice, 2) ? "s" : "0");
    const char *before = write_step(j).plain, *test = condition(j), *after = write_step(j).plain;
    Twins jump = one_in(&j.w->dice, 4) ? jumps[0] : jumps[1];
    return (Twins){
        FORMAT("%s %s if %s { %s } %s }", opening, before, test, jump.jumping, after),
        FORMAT("%s if jump == 0 { %s if %s { %s } else { %s } } }", opening, before, test, jump.plain, after)};
}

const Local *write_jumps(Writer *w) {
    static const char form[] = "{ let v = i64(u8(flatten($1)))[:min(size($1), 70)]; let c = 1; "
                               "let jumping = |x| { var s = x; $2 s }; "
                               "let plain = |x| { var (s, jump) = (x, 0); $3 s }; "
                               "let found = $4jumping$5; assert(all(found == $4plain$5)); found }";
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return NULL;
    bool is_whole = one_in(&w->dice, 3);
    Twins code = write_loop((JumpWriter){w, is_whole ? "sum(s)" : "s"}, 1);
    Writer aside = *w; // whose rolls leave the rest of the program as it was
    Twins late = write_late_exit((JumpWriter){&aside, "s"});
    const char *start = is_whole ? "s = map(s, |x| { var (s, jump) = (x, 0); $1 s }); $2"
                                 : "s = (|x| { var (s, jump) = (x, 0); $1 s })(s); $2";
    code = (Twins){TEXT(&aside, start, late.jumping, code.jumping), TEXT(&aside, start, late.plain, code.plain)};
    const char *text =
        TEXT(w, form, array->name, code.jumping, code.plain, is_whole ? "" : "map(v, ", is_whole ? "(v)" : ")");
    return write_let(w, PLICA_I64, (Extents){1, {{"_", 70, .depth = 1}}}, text);
}
