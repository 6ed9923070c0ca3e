! Plica for Fortran. AXES ARE REVERSED: Fortran's a(nx, ny) is Plica's a: f64[ny, nx], and a(i, j) is a[j - 1, i - 1].
!
! Each routine takes an optional `stat`, which receives PLICA_OK or an error, whose text plica_last_error() then gives.
! Without `stat`, an error stops the program with that text.
module plica
    use, intrinsic :: iso_c_binding
    implicit none (type, external)
    private
    public :: plica_compile, plica_compile_file, plica_find, plica_call, plica_free, plica_last_error

    enum, bind(c)
        enumerator :: PLICA_OK, PLICA_ERROR_COMPILE, PLICA_ERROR_ARGUMENT, PLICA_ERROR_SHAPE, PLICA_ERROR_INDEX
        enumerator :: PLICA_ERROR_DIVIDE, PLICA_ERROR_ASSERT, PLICA_ERROR_MEMORY, PLICA_ERROR_LIMIT, PLICA_ERROR_EXTERN
        enumerator :: PLICA_ERROR_DEVICE, PLICA_ERROR_CANCELLED, PLICA_ERROR_INTERNAL
    end enum
    public :: PLICA_OK, PLICA_ERROR_COMPILE, PLICA_ERROR_ARGUMENT, PLICA_ERROR_SHAPE, PLICA_ERROR_INDEX
    public :: PLICA_ERROR_DIVIDE, PLICA_ERROR_ASSERT, PLICA_ERROR_MEMORY, PLICA_ERROR_LIMIT, PLICA_ERROR_EXTERN
    public :: PLICA_ERROR_DEVICE, PLICA_ERROR_CANCELLED, PLICA_ERROR_INTERNAL

    ! The handles are C's plica_program * and plica_function *.
    type, public, bind(c) :: plica_program
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public, bind(c) :: plica_function
        type(c_ptr) :: handle = c_null_ptr
    end type

    ! These are in bridge.c.
    interface
        ! `threads` counts the caller, and by default is PLICA_THREADS or else the number of cores.
        subroutine plica_compile(source, program, threads, stat) bind(c, name="plica_fortran_compile")
            import
            character(*, c_char), intent(in) :: source
            type(plica_program), intent(out) :: program
            integer(c_int), intent(in), optional :: threads
            integer(c_int), intent(out), optional :: stat
        end subroutine

        subroutine plica_compile_file(path, program, threads, stat) bind(c, name="plica_fortran_compile_file")
            import
            character(*, c_char), intent(in) :: path
            type(plica_program), intent(out) :: program
            integer(c_int), intent(in), optional :: threads
            integer(c_int), intent(out), optional :: stat
        end subroutine

        ! The export of that name, which lasts as long as the program.
        subroutine plica_find(program, name, function, stat) bind(c, name="plica_fortran_find")
            import
            type(plica_program), intent(in) :: program
            character(*, c_char), intent(in) :: name
            type(plica_function), intent(out) :: function
            integer(c_int), intent(out), optional :: stat
        end subroutine

        ! Give the arguments and then the results, each a scalar, an array or a section. `counts` receives the number of
        ! elements in each result, which matters for one with a `_` dimension.
        ! It must not be bind(c), for the reasons in descriptor.h.
        module subroutine plica_call(function, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, counts, stat)
            type(plica_function), intent(in) :: function
            type(*), dimension(..), optional, target :: a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p
            integer(c_int64_t), intent(out), optional :: counts(:)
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
