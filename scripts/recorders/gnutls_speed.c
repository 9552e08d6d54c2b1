// Times GnuTLS's verification of one algorithm, since GnuTLS has nothing like `openssl speed`.
// Usage: gnutls_speed ALGORITHM RUNS
//
// Prints a line for each run: verifications per second of CPU time with the key decoded each time,
// as Knot Resolver does, and with the key kept.
#include <gnutls/abstract.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MESSAGES = 16, MESSAGE_BYTES = 200 };
static const double RUN_SECONDS = 0.1;

static const struct algorithm {
    const char *name;
    gnutls_sign_algorithm_t signing;
    unsigned bits;
} ALGORITHMS[] = {
    {"rsa1024", GNUTLS_SIGN_RSA_SHA256, 1024},
    {"rsa2048", GNUTLS_SIGN_RSA_SHA256, 2048},
    {"rsa3072", GNUTLS_SIGN_RSA_SHA256, 3072},
    {"rsa4096", GNUTLS_SIGN_RSA_SHA256, 4096},
    {"ecdsap256", GNUTLS_SIGN_ECDSA_SHA256, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1)},
    {"ecdsap384", GNUTLS_SIGN_ECDSA_SHA384, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP384R1)},
    {"ed25519", GNUTLS_SIGN_EDDSA_ED25519, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_ED25519)},
    {"ed448", GNUTLS_SIGN_EDDSA_ED448, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_ED448)},
    {NULL},
};

static gnutls_sign_algorithm_t signing;
static gnutls_ecc_curve_t curve;
// The modulus and the exponent, or the coordinates of the point.
static gnutls_datum_t first, second, messages[MESSAGES], signatures[MESSAGES];

static void check(int result) {
    if (result < 0) {
        fprintf(stderr, "%s\n", gnutls_strerror(result));
        exit(1);
    }
}

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static gnutls_pubkey_t decode(void) {
    gnutls_pubkey_t key;
    check(gnutls_pubkey_init(&key));
    check(curve ? gnutls_pubkey_import_ecc_raw(key, curve, &first, second.size ? &second : NULL)
                : gnutls_pubkey_import_rsa_raw(key, &first, &second));
    return key;
}

static double rate(gnutls_pubkey_t kept) {
    double start = cpu_seconds();
    long count = 0;
    for (; cpu_seconds() < start + RUN_SECONDS; count += MESSAGES) {
        for (int it = 0; it < MESSAGES; it++) {
            gnutls_pubkey_t key = kept ? kept : decode();
            check(gnutls_pubkey_verify_data2(key, signing, 0, &messages[it], &signatures[it]));
            if (!kept)
                gnutls_pubkey_deinit(key);
        }
    }
    return count / (cpu_seconds() - start);
}

int main(int argc, char **argv) {
    const struct algorithm *algorithm = ALGORITHMS;
    while (argc == 3 && algorithm->name && strcmp(algorithm->name, argv[1]))
        algorithm++;
    if (argc != 3 || !algorithm->name)
        return 2;
    signing = algorithm->signing;
    gnutls_pk_algorithm_t kind = gnutls_sign_get_pk_algorithm(signing);
    gnutls_privkey_t key;
    check(gnutls_privkey_init(&key));
    check(gnutls_privkey_generate(key, kind, algorithm->bits, 0));
    check(kind == GNUTLS_PK_RSA
              ? gnutls_privkey_export_rsa_raw(key, &first, &second, 0, 0, 0, 0, 0, 0)
              : gnutls_privkey_export_ecc_raw(key, &curve, &first, &second, 0));
    for (int it = 0; it < MESSAGES; it++) {
        messages[it] = (gnutls_datum_t){memset(malloc(MESSAGE_BYTES), it, MESSAGE_BYTES), MESSAGE_BYTES};
        check(gnutls_privkey_sign_data2(key, signing, 0, &messages[it], &signatures[it]));
    }
    gnutls_pubkey_t kept = decode();
    for (int run = 0; run < atoi(argv[2]); run++)
        printf("%s %.1f %.1f\n", gnutls_check_version(NULL), rate(NULL), rate(kept));
}
