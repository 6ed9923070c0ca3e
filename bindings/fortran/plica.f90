! Plica for Fortran. AXES ARE REVERSED: Fortran's a(nx, ny) is Plica's a: f64[ny, nx], and a(i, j) is a[j - 1, i - 1].
!
! Each routine takes an optional `stat`, which receives PLICA_OK or an error, whose text plica_last_error() then gives.
! Without `stat`, an error stops the program with that text.

#include "names.inc"

module plica
    use, intrinsic :: iso_c_binding
    implicit none (type, external)
    private
    public :: plica_compile, plica_compile_file, plica_find, plica_call, plica_free, plica_last_error
    public :: plica_load_built, plica_loader, plica_bind_printer, plica_printer
    public :: plica_context_create, plica_context_free, plica_on_openmp, plica_bind, plica_bind_scalar, plica_step, plica_shape

    enum, bind(c)
        enumerator :: PLICA_OK, PLICA_ERROR_COMPILE, PLICA_ERROR_ARGUMENT, PLICA_ERROR_SHAPE, PLICA_ERROR_INDEX
        enumerator :: PLICA_ERROR_DIVIDE, PLICA_ERROR_ASSERT, PLICA_ERROR_MEMORY, PLICA_ERROR_LIMIT, PLICA_ERROR_EXTERN
        enumerator :: PLICA_ERROR_DEVICE, PLICA_ERROR_CANCELLED, PLICA_ERROR_INTERNAL
    end enum
    public :: PLICA_OK, PLICA_ERROR_COMPILE, PLICA_ERROR_ARGUMENT, PLICA_ERROR_SHAPE, PLICA_ERROR_INDEX
    public :: PLICA_ERROR_DIVIDE, PLICA_ERROR_ASSERT, PLICA_ERROR_MEMORY, PLICA_ERROR_LIMIT, PLICA_ERROR_EXTERN
    public :: PLICA_ERROR_DEVICE, PLICA_ERROR_CANCELLED, PLICA_ERROR_INTERNAL

    ! The handles are the pointers of the C interface.
    type, public, bind(c) :: plica_context
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public, bind(c) :: plica_program
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public, bind(c) :: plica_function
        type(c_ptr) :: handle = c_null_ptr
    end type

    ! An argument or result of a step, as in C. c_f_pointer(array%data, pointer, plica_shape(array)) gives its elements.
    type, public, bind(c) :: plica_array
        type(c_ptr) :: data
        integer(c_int32_t) :: type, rank
        integer(c_int64_t), private :: flags, shape(8), strides(8), capacity
        type(c_ptr), private :: internal(3)
    end type

    abstract interface
        ! What `plica build -o NAME` defines. Declare it as `procedure(plica_loader), bind(c) :: NAME_load`.
        integer(c_int) function plica_loader(context, program) bind(c)
            import
            type(c_ptr), value :: context
            type(c_ptr), intent(out) :: program
        end function

        ! The body of an `extern fn`. `stat` starts as PLICA_OK, and any other value ends the call with it.
        subroutine plica_step(arguments, results, stat)
            import
            type(plica_array), intent(in) :: arguments(:), results(:)
            integer, intent(inout) :: stat
        end subroutine

        ! Gets one line of a program's `print`. Any thread may call it, and several at once. It must not call Plica.
        subroutine plica_printer(line)
            character(*), intent(in) :: line
        end subroutine
    end interface

    ! Give the arguments and then the results, each a scalar, an array or a section. `counts` receives the number of
    ! elements in each result, which matters for one with a `_` dimension.
    !
    ! The long form has room for any export. Each absent argument takes time to pass, so most calls get the short one.
    ! Both are in call.c, and must not be bind(c), for the reasons in gfortran.h.
    interface plica_call
        ! `no_more` is never given. It keeps a seventeenth array from being taken for `counts`.
        module subroutine call_with_few(function, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, no_more, counts, stat)
            type(plica_function), intent(in) :: function
            type(*), dimension(..), optional, target :: a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p
            procedure(plica_step), optional :: no_more
            integer(c_int64_t), intent(out), optional :: counts(:)
            integer(c_int), intent(out), optional :: stat
        end subroutine

        module subroutine call_with_many(function, EIGHT(a), EIGHT(b), q, FIVE_HUNDRED_AND_TWELVE, counts, stat)
            type(plica_function), intent(in) :: function
            type(*), dimension(..), target :: EIGHT(a), EIGHT(b), q
            type(*), dimension(..), optional, target :: FIVE_HUNDRED_AND_TWELVE
            integer(c_int64_t), intent(out), optional :: counts(:)
            integer(c_int), intent(out), optional :: stat
        end subroutine
    end interface

    ! This is in openmp.f90. A program that names it is linked with -fopenmp.
    interface
        subroutine plica_on_openmp(user, count, task, state) bind(c)
            import
            type(c_ptr), value :: user, state
            integer(c_int), value :: count
            type(c_funptr), value :: task
        end subroutine
    end interface

    ! These are in bridge.c.
    interface
        ! Threads, memory and foreign functions that programs share. `parallel_for` lends it the threads of the host.
        subroutine plica_context_create(context, threads, parallel_for, stat) bind(c, name="plica_fortran_context_create")
            import
            type(plica_context), intent(out) :: context
            integer(c_int), intent(in), optional :: threads
            procedure(plica_on_openmp), optional :: parallel_for
            integer(c_int), intent(out), optional :: stat
        end subroutine

        ! The context ends with the last of its programs.
        subroutine plica_context_free(context) bind(c, name="plica_fortran_context_free")
            import
            type(plica_context), intent(inout) :: context
        end subroutine

        subroutine bind_step(name, step, context, stat) bind(c, name="plica_fortran_bind")
            import
            character(*, c_char), intent(in) :: name
            type(c_funptr), value :: step
            type(plica_context), intent(in), optional :: context
            integer(c_int), intent(out), optional :: stat
        end subroutine

        subroutine bind_printer(printer, context, stat) bind(c, name="plica_fortran_bind_printer")
            import
            type(c_funptr), value :: printer
            type(plica_context), intent(in), optional :: context
            integer(c_int), intent(out), optional :: stat
        end subroutine

        ! Supplies an `extern fn` of scalars: the c_funloc of a pure bind(c) function that takes them by value.
        subroutine plica_bind_scalar(name, function, context, stat) bind(c, name="plica_fortran_bind_scalar")
            import
            character(*, c_char), intent(in) :: name
            type(c_funptr), value :: function
            type(plica_context), intent(in), optional :: context
            integer(c_int), intent(out), optional :: stat
        end subroutine

        ! `threads` counts the caller, and by default is PLICA_THREADS, OMP_NUM_THREADS or else the number of cores.
        ! Each string of `define`, such as "ORDER=8", replaces a `const` or a `type`.
        subroutine plica_compile(source, program, threads, stat, context, define) bind(c, name="plica_fortran_compile")
            import
            type(plica_context), intent(in), optional :: context
            character(*, c_char), intent(in) :: source
            character(*, c_char), intent(in), optional :: define(:)
            type(plica_program), intent(out) :: program
            integer(c_int), intent(in), optional :: threads
            integer(c_int), intent(out), optional :: stat
        end subroutine

        subroutine plica_compile_file(path, program, threads, stat, context, define) bind(c, name="plica_fortran_compile_file")
            import
            type(plica_context), intent(in), optional :: context
            character(*, c_char), intent(in) :: path
            character(*, c_char), intent(in), optional :: define(:)
            type(plica_program), intent(out) :: program
            integer(c_int), intent(in), optional :: threads
            integer(c_int), intent(out), optional :: stat
        end subroutine

        ! Gives a program that was built ahead of time.
        subroutine plica_load_built(loader, program, stat, context) bind(c, name="plica_fortran_load_built")
            import
            procedure(plica_loader) :: loader
            type(plica_program), intent(out) :: program
            integer(c_int), intent(out), optional :: stat
            type(plica_context), intent(in), optional :: context
        end subroutine

        ! The export of that name, which lasts as long as the program.
        subroutine plica_find(program, name, function, stat) bind(c, name="plica_fortran_find")
            import
            type(plica_program), intent(in) :: program
            character(*, c_char), intent(in) :: name
            type(plica_function), intent(out) :: function
            integer(c_int), intent(out), optional :: stat
        end subroutine

        subroutine plica_free(program) bind(c, name="plica_fortran_free")
            import
            type(plica_program), intent(inout) :: program
        end subroutine

        type(c_ptr) function latest_message(length) bind(c, name="plica_fortran_message")
            import
            integer(c_size_t), intent(out) :: length
        end function
    end interface

contains

    ! Supplies `extern fn name` as a step between kernels, to the programs that are compiled from now on.
    subroutine plica_bind(name, step, context, stat)
        character(*), intent(in) :: name
        procedure(plica_step) :: step
        type(plica_context), intent(in), optional :: context
        integer(c_int), intent(out), optional :: stat
        call bind_step(name, c_funloc(step), context, stat)
    end subroutine

    ! The plica_callback of every step.
    recursive integer(c_int) function run_step(user, arguments, argument_count, results, result_count) &
        bind(c, name="plica_fortran_run_step")
        type(c_funptr), value :: user
        integer(c_int), value :: argument_count, result_count
        type(plica_array), intent(in) :: arguments(argument_count), results(result_count)
        procedure(plica_step), pointer :: step
        integer :: stat
        stat = PLICA_OK
        call c_f_procpointer(user, step)
        call step(arguments, results, stat)
        run_step = stat
    end function

    ! Takes the lines of the programs that are compiled from now on. Without `printer`, they go to standard error.
    subroutine plica_bind_printer(printer, context, stat)
        procedure(plica_printer), optional :: printer
        type(plica_context), intent(in), optional :: context
        integer(c_int), intent(out), optional :: stat
        type(c_funptr) :: address
        address = c_null_funptr
        if (present(printer)) address = c_funloc(printer)
        call bind_printer(address, context, stat)
    end subroutine

    ! How bridge.c calls a printer.
    recursive subroutine run_printer(user, letters, length) bind(c, name="plica_fortran_run_printer")
        type(c_funptr), value :: user
        integer(c_size_t), value :: length
        character(kind=c_char), intent(in) :: letters(length)
        procedure(plica_printer), pointer :: printer
        character(length) :: line
        call c_f_procpointer(user, printer)
        line = transfer(letters, line)
        call printer(line)
    end subroutine

    ! The extents in the order of Fortran.
    pure function plica_shape(array) result(extents)
        type(plica_array), intent(in) :: array
        integer(c_int64_t) :: extents(array%rank)
        extents = array%shape(array%rank:1:-1)
    end function

    ! The message of this thread's latest error.
    recursive function plica_last_error() result(message)
        character(:), allocatable :: message
        character(kind=c_char), pointer :: letters(:)
        integer(c_size_t) :: length
        type(c_ptr) :: text
        text = latest_message(length)
        call c_f_pointer(text, letters, [length])
        allocate (character(length) :: message)
        message = transfer(letters, message)
    end function

    ! How bridge.c stops the program, so that Fortran's files are closed.
    subroutine stop_with_message() bind(c, name="plica_fortran_stop")
        character(:), allocatable :: message
        message = plica_last_error()
        error stop message
    end subroutine
end module
