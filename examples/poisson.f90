! Solves -laplacian(u) = f on the unit square, with u = 0 on its edges, by conjugate gradients.
program poisson
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use plica
    implicit none

    ! Axes are reversed: f(nx, ny) here is f: f64[ny, nx] there.
    character(*), parameter :: source = "&
        &fn apply(u, hx, hy) {&
        &    stencil(u, 0, |c| (2 * c[0, 0] - c[0, -1] - c[0, 1]) / (hx * hx)&
        &                    + (2 * c[0, 0] - c[-1, 0] - c[1, 0]) / (hy * hy))&
        &}&
        &export fn solve(f: f64[ny, nx], hx: f64, hy: f64) -> (f64[ny, nx], i64) {&
        &    var (u, r, p, steps) = (0 * f, f, f, 0);&
        &    var residual = sum(r * r);&
        &    let goal = 1e-20 * residual;&
        &    while residual > goal {&
        &        let q = apply(p, hx, hy);&
        &        let alpha = residual / sum(p * q);&
        &        u += alpha * p;&
        &        r -= alpha * q;&
        &        let next = sum(r * r);&
        &        p = r + next / residual * p;&
        &        residual = next;&
        &        steps += 1;&
        &    }&
        &    (u, steps)&
        &}"

    integer, parameter :: nx = 120, ny = 80
    real(real64), parameter :: hx = 1.0_real64/(nx + 1), hy = 1.0_real64/(ny + 1)
    real(real64), allocatable :: f(:, :), exact(:, :), u(:, :)
    real(real64) :: x, y, error
    integer(int64) :: steps
    integer :: i, j
    type(plica_program) :: solver
    type(plica_function) :: solve

    allocate (f(nx, ny), exact(nx, ny), u(0:nx + 1, 0:ny + 1), source=0.0_real64)
    do j = 1, ny
        do i = 1, nx
            x = i*hx
            y = j*hy
            exact(i, j) = x*(1 - x)*y*(1 - y*y)
            f(i, j) = 2*y*(1 - y*y) + 6*y*x*(1 - x)
        end do
    end do

    call plica_compile(source, solver)
    call plica_find(solver, "solve", solve)
    call plica_call(solve, f, hx, hy, u(1:nx, 1:ny), steps) ! the section leaves the edges alone
    call plica_free(solver)

    ! Second differences are exact for a cubic, so only the solver's own error remains.
    error = maxval(abs(u(1:nx, 1:ny) - exact))
    print '(i0, " steps, largest error ", es8.2)', steps, error
    if (.not. error < 1e-9_real64) error stop "the solution is wrong"
end program
