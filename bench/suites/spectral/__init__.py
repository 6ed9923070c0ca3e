"""Complex arithmetic beside OpenMP, and Fourier transforms beside FFTW and SciPy, all on two threads."""
