! Lists of names for dummy arguments: EIGHT(x) is x0 to x7.
#ifdef __GFORTRAN__
#define EIGHT(x) x/**/0, x/**/1, x/**/2, x/**/3, x/**/4, x/**/5, x/**/6, x/**/7
#define SIXTY_FOUR(x) EIGHT(x/**/0), EIGHT(x/**/1), EIGHT(x/**/2), EIGHT(x/**/3), EIGHT(x/**/4), EIGHT(x/**/5), EIGHT(x/**/6), EIGHT(x/**/7)
#else
#define EIGHT(x) x##0, x##1, x##2, x##3, x##4, x##5, x##6, x##7
#define SIXTY_FOUR(x) EIGHT(x##0), EIGHT(x##1), EIGHT(x##2), EIGHT(x##3), EIGHT(x##4), EIGHT(x##5), EIGHT(x##6), EIGHT(x##7)
#endif
#define FIVE_HUNDRED_AND_TWELVE SIXTY_FOUR(s), SIXTY_FOUR(t), SIXTY_FOUR(u), SIXTY_FOUR(v), SIXTY_FOUR(w), SIXTY_FOUR(x), SIXTY_FOUR(y), SIXTY_FOUR(z)
