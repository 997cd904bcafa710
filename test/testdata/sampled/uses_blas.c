#include "burn.h"

double ddot_(const int *n, const double *x, const int *x_step, const double *y, const int *y_step);

TARGET void own_work(void) { BURN(0.2); }

int main(void) {
    static double x[100000];
    const int n = 100000, one = 1;
    for (int i = 0; i < 1000; i++) ddot_(&n, x, &one, x, &one);
    calls("ddot_", 1000);
    own_work();
    return 0;
}
