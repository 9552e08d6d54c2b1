// Preloaded into a resolver, this logs each outermost call that verifies a signature, as
// "time,function,succeeded,CPU nanoseconds", to the file that VERIFY_LOG names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int log_file;
static __thread int depth;

__attribute__((constructor)) static void open_log(void) {
    log_file = open(getenv("VERIFY_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0644);
}

static long nanoseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

#define WRAP(function, parameters, arguments, succeeded)                                \
    int function parameters {                                                           \
        static int(*real) parameters;                                                   \
        if (!real)                                                                      \
            real = dlsym(RTLD_NEXT, #function);                                         \
        long start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);                              \
        depth++;                                                                        \
        int result = real arguments;                                                    \
        long spent = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;                      \
        if (--depth == 0)                                                               \
            dprintf(log_file, "%.6f,%s,%d,%ld\n", nanoseconds(CLOCK_REALTIME) / 1e9,    \
                    #function, succeeded, spent);                                       \
        return result;                                                                  \
    }

WRAP(EVP_DigestVerify, (void *a, void *b, size_t c, void *d, size_t e), (a, b, c, d, e), result == 1)
WRAP(EVP_DigestVerifyFinal, (void *a, void *b, size_t c), (a, b, c), result == 1)
WRAP(EVP_VerifyFinal, (void *a, void *b, unsigned c, void *d), (a, b, c, d), result == 1)
WRAP(RSA_verify, (int a, void *b, unsigned c, void *d, unsigned e, void *f), (a, b, c, d, e, f),
     result == 1)
WRAP(ECDSA_do_verify, (void *a, int b, void *c, void *d), (a, b, c, d), result == 1)
WRAP(gnutls_pubkey_verify_data2, (void *a, int b, unsigned c, void *d, void *e), (a, b, c, d, e),
     result >= 0)
