/* A library that takes up address space. */
char ballast[50 << 20];
