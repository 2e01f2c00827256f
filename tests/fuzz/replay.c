/* Runs a fuzz target on the files that are named, in a build without libFuzzer. */
#include "fuzz/fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv) {
    assert_true(argc > 1);
    for (int i = 1; i < argc; i++) {
        (void)fprintf(stderr, "Running: %s\n", argv[i]);
        struct stat status;
        int fd = open(argv[i], O_RDONLY);
        assert_int_equal(fstat(fd, &status), 0);
        size_t size = (size_t)status.st_size;
        uint8_t *data = malloc(size);
        assert_int_equal(read(fd, data, size), size);
        close(fd);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return 0;
}
