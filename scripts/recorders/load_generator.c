// Sends DNS queries over UDP at random moments, and asks again over TCP as MODE says.
// Usage: load_generator SERVER CLIENT MODE QUERIES_PER_SECOND < QUERIES
//
// Each query on standard input follows its length in two bytes. MODE is "truncated" (retry those,
// each on a new connection), "all" (retry every query so), or "reused" (retry every query on a
// connection that stays open). dnsperf cannot do this, since it never retries. Prints counts as JSON.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

// Every program allows eight connections by default, and its socket's buffer holds the window.
enum { MOST_QUERIES = 65536, CONNECTIONS = 8, WINDOW = 128, TC = 2, SERVFAIL = 2 };
static const double PATIENCE_SECONDS = 2;

static unsigned char queries[MOST_QUERIES][2 + 320];
static int retries[MOST_QUERIES], retries_queued, retries_started;
static struct connection {
    int is_busy, received;
    unsigned char response[2 + 65535];
} connections[CONNECTIONS];
// The last is the UDP socket.
static struct pollfd sockets[CONNECTIONS + 1];
static struct sockaddr_in server = {AF_INET}, client = {AF_INET};
static long answered, failed, opened, over_tcp, bytes;
static int retries_all, reuses;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static int number_at(const unsigned char *place) { return place[0] << 8 | place[1]; }

// On loopback the handshake is over when connect() returns, so it may block.
static int open_socket(int type) {
    int it = socket(AF_INET, type, 0), yes = 1;
    setsockopt(it, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &yes, sizeof yes);
    setsockopt(it, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){5}, sizeof(struct timeval));
    if (bind(it, (void *)&client, sizeof client) || connect(it, (void *)&server, sizeof server)) {
        perror("cannot reach the server");
        exit(1);
    }
    return it;
}

static void finish(const unsigned char *response) {
    answered++;
    failed += (response[3] & 15) == SERVFAIL;
}

static void start_retry(int slot) {
    if (sockets[slot].fd < 0) {
        sockets[slot].fd = open_socket(SOCK_STREAM);
        opened++;
    }
    unsigned char *query = queries[retries[retries_started++]];
    send(sockets[slot].fd, query, 2 + number_at(query), MSG_NOSIGNAL);
    connections[slot].is_busy = 1;
    connections[slot].received = 0;
}

static void read_tcp(int slot) {
    struct connection *it = &connections[slot];
    int size = read(sockets[slot].fd, it->response + it->received, sizeof it->response - it->received);
    if (size > 0) {
        it->received += size;
        if (it->received < 2 || it->received < 2 + number_at(it->response))
            return;
        over_tcp++;
        bytes += it->received - 2;
        finish(it->response + 2);
    }
    it->is_busy = 0;
    if (size <= 0 || !reuses) {
        close(sockets[slot].fd);
        sockets[slot].fd = -1;
    }
}

static void read_udp(void) {
    static unsigned char response[65535];
    for (int size; (size = recv(sockets[CONNECTIONS].fd, response, 65535, MSG_DONTWAIT)) >= 12;) {
        bytes += size;
        if (!retries_all && !(response[2] & TC))
            finish(response);
        else if (retries_queued < MOST_QUERIES)
            retries[retries_queued++] = number_at(response);
    }
}

// Gives each query its index as its ID, and returns how many there are.
static int read_queries(void) {
    int count = 0;
    for (; count < MOST_QUERIES && fread(queries[count], 2, 1, stdin); count++) {
        unsigned char *query = queries[count];
        size_t size = number_at(query);
        if (size > sizeof queries[0] - 2 || !fread(query + 2, size, 1, stdin))
            exit(2);
        query[2] = count >> 8;
        query[3] = count;
    }
    return count;
}

int main(int argc, char **argv) {
    if (argc != 5 || !inet_aton(argv[1], &server.sin_addr) || !inet_aton(argv[2], &client.sin_addr))
        return 2;
    server.sin_port = htons(53);
    reuses = !strcmp(argv[3], "reused");
    retries_all = reuses || !strcmp(argv[3], "all");
    int count = read_queries(), sent = 0, buffer = 1 << 22;
    for (int slot = 0; slot <= CONNECTIONS; slot++)
        sockets[slot] = (struct pollfd){-1, POLLIN};
    int udp = sockets[CONNECTIONS].fd = open_socket(SOCK_DGRAM);
    setsockopt(udp, SOL_SOCKET, SO_RCVBUFFORCE, &buffer, sizeof buffer);
    // By default the kernel lets a timer be 50 microseconds late, which would bunch the queries.
    prctl(PR_SET_TIMERSLACK, 1);
    double rate = atof(argv[4]), start = now(), due = start, progress = start;
    while (answered < count && now() < progress + PATIENCE_SECONDS) {
        if (sent < count && sent - answered < WINDOW && due <= now()) {
            send(udp, queries[sent] + 2, number_at(queries[sent]), 0);
            sent++;
            due -= log(1 - drand48()) / rate;
            progress = now();
        }
        int may_send = sent < count && sent - answered < WINDOW;
        double wait = may_send ? fmin(fmax(due - now(), 0), 0.1) : 0.1;
        ppoll(sockets, CONNECTIONS + 1, &(struct timespec){0, wait * 1e9}, NULL);
        if (sockets[CONNECTIONS].revents)
            read_udp();
        for (int slot = 0; slot < CONNECTIONS; slot++) {
            if (sockets[slot].revents)
                read_tcp(slot);
            if (!connections[slot].is_busy && retries_started < retries_queued)
                start_retry(slot);
        }
    }
    printf("{\"query\": %d, \"incoming_tcp\": %ld, \"incoming_tcp_reused\": %ld, "
           "\"per_kilobyte\": %.3f, \"failed\": %ld, \"seconds\": %.6f}\n",
           sent, opened, over_tcp > opened ? over_tcp - opened : 0, bytes / 1e3,
           failed + count - answered, now() - start);
}
