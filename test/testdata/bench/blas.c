/* Does next to nothing with a BLAS library, so that a run is all start-up. */
double ddot_(const int *, const double *, const int *, const double *, const int *);

int main(void) {
    int one = 1;
    double x = 3;
    return ddot_(&one, &x, &one, &x, &one) != 9;
}
