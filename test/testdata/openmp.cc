// The regions of openmp.c, and one in a method.
#define main c_main
#include "openmp.c"
#undef main

namespace mesh {
struct Grid {
    int cells = 0;
    DISTINCT void relax(int by);
};
void Grid::relax(int by) {
#pragma omp parallel num_threads(2)
    __atomic_fetch_add(&cells, by, __ATOMIC_RELAXED);
}
}

int main(int argc, char **argv) {
    mesh::Grid grid;
    grid.relax(3);
    CHECK(grid.cells == 6);
    region("mesh::Grid::relax(int)", 1);
    return c_main(argc, argv);
}
