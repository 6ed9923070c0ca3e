! Every kind of actual argument, as an argument and as a result. A compiler may describe each kind in its own way.
! The macros put the very same text in a call and in Fortran's own expressions, which are the reference.

! The call reads these elements in this order, twice alike, and changes nothing.
#define READS(actual) \
    call remember([actual], __LINE__); \
    call plica_call(copy, actual, seen, counts=counts); call check_seen(); \
    call plica_call(copy, actual, seen, counts=counts); call check_seen()

! It also writes them and nothing else, from another array and in place.
#define PASSES(actual) \
    READS(actual); \
    call plica_call(raise, expected, actual); call check_raised([actual], 1); \
    call plica_call(raise, actual, actual); call check_raised([actual], 2); \
    actual = expected

#define REFUSED(actual, reason) \
    call remember([0d0], __LINE__); \
    call plica_call(copy, actual, seen, stat=stat); call check_refused(reason); \
    call plica_call(raise, expected, actual, stat=stat); call check_refused(reason)

program test_actuals
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use plica
    implicit none

    type :: pair
        real(real64) :: first, second
    end type

    type :: particle
        real(real64) :: mass, x, velocity(3)
        type(pair) :: inner
        complex(real64) :: phase
    end type

    type, extends(particle) :: ion
        real(real64) :: charge = 7
    end type

    type :: box
        type(particle), allocatable :: particles(:)
        real(real64), allocatable :: values(:)
    end type

    real(real64), parameter :: RISE = 1000

    type(particle), target :: fixed(4), grid(2, 2)
    type(ion), target :: ions(4)
    type(particle), allocatable :: allocated(:), none(:)
    type(particle), pointer :: pointed(:)
    class(particle), allocatable :: polymorphic(:)
    type(box) :: boxed
    real(real64), target :: plain(4), shifted(-4:-1), matrix(2, 2)

    type(plica_program) :: compiled
    type(plica_function) :: copy, raise, negate
    real(real64), allocatable :: expected(:)
    real(real64) :: seen(8), total_before
    integer(int64) :: counts(1)
    integer :: line, stat

    call plica_compile("export fn copy(x: f64[n]) -> f64[_] { x } export fn raise(x: f64[n]) -> f64[n] { x + 1000 }&
                       & export fn negate(x: f64[h, w]) -> f64[h, w] { -x }", compiled)
    call plica_find(compiled, "copy", copy)
    call plica_find(compiled, "raise", raise)
    call plica_find(compiled, "negate", negate)
    call fill()
    call plain_arrays()
    call components()
    call complex_parts()
    call pointers_and_names()
    call dummies(ions, fixed(4:1:-1), fixed, plain(4:1:-2))
    call empty_arrays(1)
    call expressions()
    call matrices()
    call assumed_sizes(plain, plain, plain)
    call arrays_without_memory()
    call plica_free(compiled)

contains

    subroutine fill()
        integer :: i
        fixed = [(particle(100*i, i, [20*i, 30*i, 40*i], pair(5*i, 6*i), cmplx(7*i, 8*i, real64)), i=1, 4)]
        ions = [(ion(fixed(i), i), i=1, 4)]
        grid = reshape(fixed, [2, 2])
        allocate (allocated, pointed, boxed%particles, source=fixed)
        allocate (polymorphic, source=ions)
        allocate (none(0))
        plain = [1, 2, 3, 4]
        shifted = plain
        boxed%values = plain
        matrix = reshape(plain, [2, 2])
    end subroutine

    ! ---- Checking ----

    elemental real(real64) function weight(of)
        type(particle), intent(in) :: of
        weight = of%mass + of%x + sum(of%velocity) + of%inner%first + of%inner%second + real(of%phase) + aimag(of%phase)
    end function

    ! Of every number that a call could spoil.
    real(real64) function total()
        integer :: i
        total = sum(weight(fixed)) + sum(weight(grid)) + sum(weight(allocated)) + sum(weight(pointed))
        total = total + sum(weight(boxed%particles)) + sum(boxed%values) + sum(plain) + sum(shifted) + sum(matrix)
        do i = 1, 4
            total = total + weight(ions(i)%particle) + ions(i)%charge + weight(polymorphic(i))
        end do
    end function

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        character(8) :: place
        write (place, '(i0)') line
        if (.not. holds) error stop "line "//trim(place)//" failed: "//what//"; the latest error is: "//plica_last_error()
    end subroutine

    subroutine remember(elements, at)
        real(real64), intent(in) :: elements(:)
        integer, intent(in) :: at
        expected = elements
        line = at
        total_before = total()
    end subroutine

    subroutine check_seen()
        call expect(counts(1) == size(expected), "the size")
        call expect(all(seen(:counts(1)) == expected), "the elements read")
        call expect(total() == total_before, "reading changes nothing")
    end subroutine

    subroutine check_raised(elements, times)
        real(real64), intent(in) :: elements(:)
        integer, intent(in) :: times
        call expect(all(elements == expected + times*RISE), "the elements written")
        call expect(total() == total_before + times*RISE*size(elements), "writing changes nothing else")
    end subroutine

    subroutine check_refused(reason)
        character(*), intent(in) :: reason
        character(:), allocatable :: message
        message = plica_last_error()
        call expect(stat == PLICA_ERROR_ARGUMENT .and. index(message, reason) > 0, reason)
        call expect(total() == total_before, "a refusal changes nothing")
    end subroutine

    ! ---- The kinds ----

    subroutine plain_arrays()
        PASSES(plain)
        PASSES(plain(4:1:-1))
        PASSES(plain(2::2))
        PASSES(shifted)
        PASSES(shifted(-3:-1))
        PASSES(matrix(2, :))
        PASSES(boxed%values)
        PASSES(boxed%values(3:1:-1))
    end subroutine

    subroutine components()
        PASSES(fixed%x)
        PASSES(allocated%x)
        PASSES(allocated(2:4)%x)
        PASSES(allocated(4:1:-2)%x)
        PASSES(allocated%velocity(2))
        PASSES(allocated(2)%velocity)
        PASSES(allocated%inner%second)
        PASSES(pointed%x)
        PASSES(pointed(2:3)%x)
        PASSES(polymorphic%x)
        PASSES(polymorphic(3:2:-1)%x)
        PASSES(ions%x)
        PASSES(ions%particle%x)
        PASSES(grid(2, :)%x)
        PASSES(boxed%particles%x)
    end subroutine

    subroutine complex_parts()
        PASSES(allocated%phase%re)
        associate (imaginary => allocated%phase%im)
            PASSES(imaginary)
        end associate
#if !defined(__GFORTRAN__) || __GNUC__ >= 16
        PASSES(allocated%phase%im)
#endif
    end subroutine

    subroutine pointers_and_names()
        real(real64), pointer :: xs(:), every_other(:)
        every_other => plain(::2)
        PASSES(every_other)
        xs => fixed%x
        PASSES(xs)
        PASSES(xs(2:3))
        PASSES(xs(4:1:-1))
        call pointer_dummies(xs, every_other)
        associate (named => allocated%x)
            PASSES(named)
            PASSES(named(2:3))
        end associate
        select type (known => polymorphic)
        type is (ion)
            PASSES(known%x)
        end select
    end subroutine

    ! Here the compiler cannot see what they point to.
    subroutine pointer_dummies(to_component, to_section)
        real(real64), pointer, intent(in) :: to_component(:), to_section(:)
        PASSES(to_section)
        PASSES(to_section(2:))
#ifdef __GFORTRAN__
        REFUSED(to_component, "a pointer to a component")
        REFUSED(to_component(2:3), "a pointer to a component")
#else
        PASSES(to_component)
        PASSES(to_component(2:3))
#endif
        READS((to_component(2:3)))
    end subroutine

    subroutine dummies(of_class, of_shape, of_size, strided)
        class(particle), target, intent(inout) :: of_class(:)
        type(particle), target, intent(inout) :: of_shape(:), of_size(*)
        real(real64), target, intent(inout) :: strided(-2:)
        PASSES(of_class%x)
        PASSES(of_class(2:3)%x)
        PASSES(of_class%velocity(2))
        PASSES(of_shape%x)
        PASSES(of_shape(2:3)%x)
        PASSES(of_size(:3)%x)
        PASSES(strided)
    end subroutine

    subroutine empty_arrays(one)
        integer, intent(in) :: one
        PASSES(plain(3:2))
        PASSES(plain(2:one))
        PASSES(plain(4:one))
        PASSES(none%x)
        PASSES(allocated(3:2)%x)
        PASSES(allocated(3:one)%x)
        READS([real(real64) ::])
        READS(pack(plain, plain < 0))
        READS(plain(2:one) + 1)
    end subroutine

    subroutine expressions()
        real(real64), parameter :: constants(3) = [3, 1, 4]
        real(real64), allocatable :: made(:)
        READS(constants)
        READS((allocated%x))
        READS(polymorphic%x + 1)
        READS(aimag(allocated%phase))
        READS(plain([3, 1]))
        READS(allocated([3, 1])%x)
        READS(cshift(plain, 1))
        READS(matmul(matrix, plain(:2)))
        allocate (made, source=plain)
        READS(made)
    end subroutine

    subroutine matrices()
        real(real64) :: negated(2, 2)
        line = __LINE__
        call plica_call(negate, transpose(matrix), negated)
        call expect(all(negated == -transpose(matrix)), "a transpose")
        call plica_call(negate, grid%x, grid(2:1:-1, :)%mass)
        call expect(all(grid(2:1:-1, :)%mass == -matrix) .and. all(grid%x == matrix), "components of a matrix")
    end subroutine

    subroutine assumed_sizes(from_one, from_below, columns)
        real(real64), target, intent(inout) :: from_one(*), from_below(-1:*), columns(2, 0:*)
        REFUSED(from_one, "assumed-size")
        REFUSED(from_below, "assumed-size")
        REFUSED(columns, "assumed-size")
        PASSES(from_one(:3))
        PASSES(from_below(:-1))
        PASSES(columns(2, :1))
    end subroutine

    subroutine arrays_without_memory()
        real(real64), allocatable :: freed(:)
        real(real64), pointer :: nowhere(:)
        allocate (freed(0))
        deallocate (freed)
        nowhere => plain
        nullify (nowhere)
        REFUSED(freed, "not allocated")
        REFUSED(nowhere, "not associated")
    end subroutine
end program
