! The Fortran module against Fortran's own intrinsics. Built with floating-point traps on.
program test_module
    use, intrinsic :: iso_c_binding
    use, intrinsic :: ieee_arithmetic, only: ieee_is_finite
    use plica
    implicit none

    type(plica_program) :: compiled

    call axes_are_reversed()
    call every_type_passes()
    call complex_numbers_pass()
    call scalars_of_any_kind_pass()
    call long_calls_pass()
    call highest_rank_passes()
    call sections_are_read_and_written()
    call components_are_viewed()
    call structs_pass_by_field()
    call open_results_are_counted()
    call traps_stay_out_of_kernels()
    call compile_errors_are_reported()
    call call_errors_are_reported()
    call plica_free(compiled)

contains

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop "failed: "//what//"; the latest error is: "//plica_last_error()
    end subroutine

    subroutine expect_error(stat, wanted, part)
        integer, intent(in) :: stat, wanted
        character(*), intent(in) :: part
        character(:), allocatable :: message
        message = plica_last_error()
        call expect(stat == wanted .and. index(message, part) > 0, part)
    end subroutine

    ! Replaces the program with one export, `f`.
    type(plica_function) function export(rest)
        character(*), intent(in) :: rest
        call plica_free(compiled)
        call plica_compile("export fn f"//rest, compiled, threads=2)
        call plica_find(compiled, "f   ", export)
    end function

    function numbered(rows, columns)
        integer, intent(in) :: rows, columns
        integer :: numbered(rows, columns), i
        numbered = reshape([(i*i, i=1, rows*columns)], [rows, columns])
    end function

    subroutine axes_are_reversed()
        integer :: a(3, 4), sums(4), element
        a = numbered(3, 4)
        call plica_call(export("(a: i32[4, 3]) -> (i32[4], i32) { (fold(a, +), a[3, 1]) }"), a, sums, element)
        call expect(all(sums == sum(a, dim=1)) .and. element == a(2, 4), "reversed axes")
    end subroutine

    subroutine complex_numbers_pass()
        complex(c_double_complex) :: z(4) = [(1, 2), (0, 0), (3, -1), (0, 0)], product(2)
        complex(c_float_complex) :: total
        call plica_call(export("(z: c128[n], w: c64) -> (c128[n], c64) { (z * c128(w), c64(sum(z))) }"), &
                        z(3:1:-2), (0.0, 1.0), product, total)
        call expect(all(abs(product - z(3:1:-2)*(0, 1)) <= 0) .and. abs(total - (4, 1)) <= 0, "complex numbers")
    end subroutine

    subroutine every_type_passes()
        real(c_double) :: values(8)
        call plica_call(export("(a: bool, b: i8, c: i16, d: i32, e: i64, f: f32, g: f64, h: u8) -> f64[8] {&
                               &[f64(a), f64(b), f64(c), f64(d), f64(e), f64(f), g, f64(h)] }"), .true._c_bool, &
                        -2_c_int8_t, -3_c_int16_t, -4, -5_c_int64_t, 6.0, 7d0, -1_c_int8_t, values)
        call expect(all(nint(values) == [1, -2, -3, -4, -5, 6, 7, 255]), "types")
    end subroutine

    subroutine scalars_of_any_kind_pass()
        type(plica_function) :: scale
        integer :: product, stat
        logical :: negated
        scale = export("(a: i64, b: u8, flag: bool) -> (i64, bool) { (a * i64(b), !flag) }")
        call plica_call(scale, -3, 255, .false., product, negated)
        call expect(product == -765 .and. negated, "default kinds")
        call plica_call(scale, 3_c_int8_t, 2_c_int64_t, .true., product, negated)
        call expect(product == 6 .and. .not. negated, "other kinds")
        call plica_call(scale, 1, 256, .true., product, negated, stat=stat)
        call expect_error(stat, PLICA_ERROR_ARGUMENT, "`b` is declared u8, which cannot hold 256")
        call plica_call(scale, 1, -1, .true., product, negated, stat=stat)
        call expect_error(stat, PLICA_ERROR_ARGUMENT, "cannot hold -1")
        call plica_call(scale, huge(1), 2, .true., product, negated, stat=stat)
        call expect_error(stat, PLICA_ERROR_ARGUMENT, "does not fit an integer of 4 bytes")
    end subroutine

    subroutine long_calls_pass()
        character(*), parameter :: SIXTEEN = "(a: ("//repeat("i64, ", 15)//"i64)) -> "
        integer(c_int64_t) :: ends(2), counts(3)
        integer :: second, third, stat
        call plica_call(export(SIXTEEN//"i64[2] { [a.0, a.15] }"), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, ends)
        call expect(all(ends == [1, 16]), "a seventeenth array that looks like `counts`")
        call plica_call(export(SIXTEEN//"(i64, i64[2], i64) { (a.1, [a.14, a.3], a.2) }"), &
                        1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, second, ends, third, counts=counts, stat=stat)
        call expect(all([second, int(ends), third, int(counts), stat] == [2, 15, 4, 3, 1, 2, 1, 0]), "nineteen arrays")
    end subroutine

    subroutine highest_rank_passes()
        integer :: a(2, 1, 3, 1, 2, 1, 2, 3), sums(1, 3, 1, 2, 1, 2, 3)
        a = reshape(numbered(8, 9), shape(a))
        call plica_call(export("(x: i32[a, b, c, d, e, f, g, h]) -> i32[a, b, c, d, e, f, g] { fold(x, +) }"), a, sums)
        call expect(all(sums == sum(a, dim=1)), "rank 8")
    end subroutine

    subroutine sections_are_read_and_written()
        type(plica_function) :: negate
        integer :: a(6, 5), expected(6, 5)
        negate = export("(a: i32[h, w]) -> i32[h, w] { -a }")
        a = numbered(6, 5)
        expected = a
        expected(2:4, 1:5:2) = -a(5:1:-2, 2:4)
        call plica_call(negate, a(5:1:-2, 2:4), a(2:4, 1:5:2))
        call plica_call(negate, a(5:2, :), a(3:1, :))
        call expect(all(a == expected), "sections")
        call plica_call(negate, transpose(numbered(5, 6)) + 1, a)
        call expect(all(a == -transpose(numbered(5, 6)) - 1), "an expression")
    end subroutine

    subroutine components_are_viewed()
        type :: particle
            real(c_double) :: mass
            integer :: before, after
        end type
        type(particle) :: particles(3)
        particles = [particle(1, 4, 0), particle(2, 5, 0), particle(3, 6, 0)]
        call plica_call(export("(a: i32[n]) -> i32[n] { scan(a, +) }"), particles%before, particles%after)
        call expect(all(particles%after == [4, 9, 15]) .and. all(particles%before == [4, 5, 6]), "components")
    end subroutine

    subroutine structs_pass_by_field()
        integer :: pos(2, 3), moment(2)
        pos = reshape([1, 2, 3, 4, 5, 6], [2, 3])
        call plica_call(export("(ps: P[n]) -> i32[2] { fold(map(ps, |p| p.mass * p.pos), [0, 0], +) }"// &
                               "struct P { pos: i32[2], mass: i32 }"), pos, [1, 10, 100], moment)
        call expect(all(moment == [531, 642]), "the fields of structs")
    end subroutine

    subroutine open_results_are_counted()
        type(plica_function) :: positive
        integer :: kept(4), stat
        integer(c_int64_t) :: counts(1)
        positive = export("(a: i32[n]) -> i32[_] { filter(a, |v| v > 0) }")
        call plica_call(positive, [3, -1, 4, -1], kept, counts=counts)
        call expect(counts(1) == 2 .and. all(kept(:2) == [3, 4]), "an open result")
        call plica_call(positive, [1, 2, 3, 4, 5], kept, counts=counts, stat=stat)
        call expect(stat == PLICA_ERROR_SHAPE .and. counts(1) == 5, "too little room")
    end subroutine

    subroutine traps_stay_out_of_kernels()
        real(c_double), allocatable :: x(:), y(:)
        allocate (x(1000003), y(1000003), source=0d0)
        call plica_call(export("(x: f64[n]) -> f64[n] { 1 / x + log(x - 1) + 1e308 * 10 }"), x, y)
        call expect(.not. any(ieee_is_finite(y)), "infinities and NaNs")
    end subroutine

    subroutine compile_errors_are_reported()
        type(plica_program) :: broken
        type(plica_function) :: missing
        integer :: stat
        call plica_compile("export fn f() -> i64 { what }", broken, stat=stat)
        call expect_error(stat, PLICA_ERROR_COMPILE, "unknown name `what`")
        call plica_compile_file("absent.plica  ", broken, stat=stat)
        call expect_error(stat, PLICA_ERROR_COMPILE, "cannot read absent.plica:")
        call plica_find(compiled, "g", missing, stat)
        call expect_error(stat, PLICA_ERROR_ARGUMENT, "it exports f")
        call plica_call(missing, stat=stat)
        call expect_error(stat, PLICA_ERROR_ARGUMENT, "plica_find")
    end subroutine

    subroutine call_errors_are_reported()
        type(plica_function) :: pick
        integer :: element, stat
        pick = export("(a: i32[n]) -> i32 { a[2] }")
        call plica_call(pick, [1, 2], element, stat=stat)
        call expect_error(stat, PLICA_ERROR_INDEX, "a[2]")
        call plica_call(pick, [1.0, 2.0], element, stat=stat)
        call expect_error(stat, PLICA_ERROR_ARGUMENT, "declared i32[n], but got f32[2]")
        call plica_call(pick, [.true.], element, stat=stat)
        call expect_error(stat, PLICA_ERROR_ARGUMENT, "logical(c_bool)")
        call plica_call(pick, [1, 2, 3], stat=stat)
        call expect_error(stat, PLICA_ERROR_ARGUMENT, "got 1 in all")
    end subroutine
end program
