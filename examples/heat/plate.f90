! plate.c, in Fortran.
program heated_plate
    use, intrinsic :: iso_c_binding
    use plica
    implicit none
    procedure(plica_loader), bind(c) :: heat_load
    type(plica_program) :: program
    type(plica_function) :: diffuse, measure
    real(c_double), allocatable :: plate(:, :)
    real(c_double) :: heat, peak

    allocate (plate(201, 201), source=0d0)
    plate(101, 101) = 1000
    call plica_load_built(heat_load, program)
    call plica_find(program, "diffuse", diffuse)
    call plica_find(program, "measure", measure)
    call plica_call(diffuse, plate, 500)
    call plica_call(measure, plate, heat, peak)
    print "(a, f0.3, a, f5.3)", "heat ", heat, ", peak ", peak
    call plica_free(program)
end program
