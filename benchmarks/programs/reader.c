/* reader FILE TIMES: reads a file over and over through one small buffer. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static unsigned long buffer[1 << 14];
    int file = argc == 3 ? open(argv[1], O_RDONLY) : -1;
    if (file < 0)
        errx(2, "usage: reader FILE TIMES");
    unsigned long total = 0, sum = 0;
    for (long pass = strtol(argv[2], NULL, 10); pass > 0; pass--) {
        lseek(file, 0, SEEK_SET);
        for (ssize_t size; (size = read(file, buffer, sizeof buffer)) > 0; total += size)
            for (size_t i = 0; i < size / sizeof *buffer; i++)
                sum = sum * 31 + buffer[i];
    }
    printf("%lu bytes, checksum %lx\n", total, sum);
}
