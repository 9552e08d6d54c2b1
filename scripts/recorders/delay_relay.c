// Joins two TUN devices, "near" and "far", with delay and loss. Small kernels lack netem.
// Usage: delay_relay ONE_WAY_MILLISECONDS LOSS SEED
#define _GNU_SOURCE
#include <fcntl.h>
#include <net/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { SLOTS = 8192, MTU = 1500, IDLE_NANOSECONDS = 500000000 };

static struct packet {
    long due;
    int destination, size;
    char data[MTU];
} queue[SLOTS];

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static int open_tun(const char *name) {
    struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI};
    strcpy(request.ifr_name, name);
    int device = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    if (ioctl(device, TUNSETIFF, &request))
        exit(1);
    return device;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    struct pollfd ends[] = {{open_tun("near"), POLLIN}, {open_tun("far"), POLLIN}};
    long delay = atof(argv[1]) * 1e6, head = 0, tail = 0;
    double loss = atof(argv[2]);
    srand48(atol(argv[3]));
    for (;;) {
        for (; head < tail && queue[head % SLOTS].due <= now(); head++) {
            struct packet *packet = &queue[head % SLOTS];
            (void)!write(packet->destination, packet->data, packet->size);
        }
        long wait = head < tail ? queue[head % SLOTS].due - now() : IDLE_NANOSECONDS;
        ppoll(ends, 2, &(struct timespec){0, wait < 0 ? 0 : wait}, NULL);
        for (int end = 0; end < 2; end++) {
            while (ends[end].revents && tail - head < SLOTS) {
                struct packet *packet = &queue[tail % SLOTS];
                packet->size = read(ends[end].fd, packet->data, MTU);
                if (packet->size <= 0)
                    break;
                packet->due = now() + delay;
                packet->destination = ends[!end].fd;
                tail += drand48() >= loss;
            }
        }
    }
}
