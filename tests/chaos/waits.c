/* Its child waits for a lock that it holds itself; or, with an argument, for an alarm. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    (void)argv;
    if (fork())
        return wait(NULL) < 0;
    alarm(2);
    if (argc == 1)
        alarm(0);
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&lock);
}
