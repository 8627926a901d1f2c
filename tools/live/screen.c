#include "tools/live/screen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <term.h>
#include <unistd.h>
#include <wchar.h>

#include "tools/base/terminal.h"
#include "tools/base/text.h"

enum { KEY_ESCAPE = 27, ESCAPE_DELAY_MS = 50, NS_PER_MS = 1000000, LINES_FOR_ALL_PARTS = 8 };

static const char keys[] =
    "q quit  e event  s sort  t threads  Enter callers  Esc back  Space pause";

struct screen {
    struct view *view;
    struct watch *watch;
    size_t first_row;
    size_t page_rows;
};

sigset_t screen_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t index = 0; index < COUNT_OF(numbers); index++) {
        sigaddset(&set, numbers[index]);
    }
    return set;
}

/* The keys of the terminal signal the whole group, and many programs give up at a second Ctrl-C. */
void screen_pass_signal(pid_t child, int number, int code) {
    if (child > 0 && number != SIGCHLD && number != SIGWINCH &&
        (code != SI_KERNEL || number == SIGHUP)) {
        kill(child, number);
    }
}

bool screen_is_possible(void) {
    int error;
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
        setupterm(NULL, STDOUT_FILENO, &error) != OK) {
        return false;
    }
    bool can_move = cursor_address != NULL;
    del_curterm(cur_term);
    return can_move;
}

/* Frees the text. What the locale cannot show becomes question marks. */
static void put_line(int line, attr_t style, char *text) {
    attrset(style);
    move(line, 0);
    int column = 0;
    size_t left = strlen(text);
    for (const char *next = text; left > 0;) {
        uint32_t character = '?';
        size_t size = text_decode(next, left, &character);
        size = MAX(size, 1);
        wchar_t wide = wcwidth((wchar_t)character) >= 0 ? (wchar_t)character : L'?';
        if (column + wcwidth(wide) > COLS) {
            break;
        }
        addnwstr(&wide, 1);
        column += wcwidth(wide);
        next += size;
        left -= size;
    }
    for (; column < COLS && style == A_REVERSE; column++) {
        addch(' ');
    }
    free(text);
}

static char *describe_warning(const struct watch *watch) {
    const char *warning = watch_warning(watch);
    if (warning == NULL) {
        return NULL;
    }
    char *text = memory_format("Warning: %s", warning);
    char *clean = text_clean(text, strlen(text));
    free(text);
    return clean;
}

/* On a small terminal, the rows are the last thing to go. */
static void draw(struct screen *screen) {
    const struct view *view = screen->view;
    const struct profile *window = &screen->watch->window;
    int line = 0;
    int end = LINES;
    erase();
    if (LINES > 1) {
        put_line(line++, A_BOLD, view_title(view, screen->watch));
    }
    if (LINES >= LINES_FOR_ALL_PARTS) {
        put_line(line++, A_NORMAL, view_summary(view, screen->watch));
        put_line(line++, A_BOLD, view_columns(view, window, (size_t)COLS));
        put_line(--end, A_DIM, memory_copy_string(keys));
        char *warning = describe_warning(screen->watch);
        if (warning != NULL) {
            put_line(--end, A_BOLD, warning);
        }
    }
    screen->page_rows = (size_t)MAX(end - line, 1);
    screen->first_row = MIN(screen->first_row, view->cursor);
    if (view->cursor >= screen->first_row + screen->page_rows) {
        screen->first_row = view->cursor - screen->page_rows + 1;
    }
    for (size_t row = screen->first_row; row < view->rows.count && line < end; row++) {
        put_line(line++, row == view->cursor ? A_REVERSE : A_NORMAL,
                 view_line(view, window, row, (size_t)COLS));
    }
    refresh();
}

/* Returns false for any other key. */
static bool move_cursor(struct screen *screen, int key) {
    struct view *view = screen->view;
    size_t step = key == KEY_HOME || key == KEY_END      ? view->rows.count
                  : key == KEY_PPAGE || key == KEY_NPAGE ? screen->page_rows
                                                         : 1;
    if (key == KEY_UP || key == 'k' || key == KEY_PPAGE || key == KEY_HOME) {
        view->cursor -= MIN(step, view->cursor);
    } else if (key == KEY_DOWN || key == 'j' || key == KEY_NPAGE || key == KEY_END) {
        view->cursor = MIN(view->cursor + step, MAX(view->rows.count, 1) - 1);
    } else {
        return false;
    }
    return true;
}

static void take_key(struct screen *screen, int key) {
    struct view *view = screen->view;
    if (move_cursor(screen, key)) {
        return;
    }
    if (key == 'e' || key == 'E') {
        view->is_paused = false;
        watch_switch_event(screen->watch, key == 'e' ? 1 : -1);
    } else if (key == 's') {
        view->sorts_by_total = !view->sorts_by_total;
        view->cursor = 0;
    } else if (key == 't') {
        view_show(view, view->list == VIEW_THREADS ? VIEW_FUNCTIONS : VIEW_THREADS);
    } else if (key == 'c' || key == '\n' || key == KEY_ENTER || key == KEY_RIGHT) {
        view_enter(view);
    } else if (key == KEY_ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE) {
        view_leave(view);
    } else if (key == ' ' || key == 'p') {
        view->is_paused = !view->is_paused;
    } else {
        clearok(curscr, key == '\f'); /* Ctrl-L */
        return;
    }
    view_update(view, &screen->watch->window);
}

/* Returns false for the key that quits. */
static bool take_keys(struct screen *screen) {
    for (int key; (key = getch()) != ERR;) {
        if (key == 'q') {
            return false;
        }
        take_key(screen, key);
    }
    return true;
}

static bool has_ended(pid_t child) {
    siginfo_t info = {0};
    return child > 0 && waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid != 0;
}

/* Returns the signal if it ends the screen, else 0. */
static int take_signal(int signals, pid_t child) {
    struct signalfd_siginfo info;
    struct winsize size;
    if (read(signals, &info, sizeof(info)) != sizeof(info)) {
        return 0;
    }
    if (info.ssi_signo == SIGWINCH && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
        resizeterm(size.ws_row, size.ws_col);
        clearok(curscr, true);
    }
    screen_pass_signal(child, (int)info.ssi_signo, info.ssi_code);
    bool goes_on = info.ssi_signo == SIGWINCH || (info.ssi_signo == SIGCHLD && !has_ended(child));
    return goes_on ? 0 : (int)info.ssi_signo;
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / NS_PER_MS;
}

static int loop(struct screen *screen, int interval_ms, int signals, pid_t child) {
    enum { FIRST_LOOK_MS = 100 };
    struct pollfd inputs[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
    for (int64_t due_ms = 0;;) {
        if (!screen->view->is_paused && now_ms() >= due_ms) {
            watch_refresh(screen->watch);
            view_update(screen->view, &screen->watch->window);
            due_ms = now_ms() + (screen->watch->window.event != NULL ? interval_ms : FIRST_LOOK_MS);
        }
        draw(screen);
        int64_t left_ms = due_ms - now_ms();
        poll(inputs, COUNT_OF(inputs), screen->view->is_paused ? -1 : (int)MAX(left_ms, 0));
        int number = take_signal(signals, child);
        if (number != 0) {
            return number;
        }
        if (inputs[0].revents & (POLLHUP | POLLERR | POLLNVAL)) {
            screen_pass_signal(child, SIGHUP, SI_KERNEL);
            return SIGHUP;
        }
        if (!take_keys(screen)) {
            return 0;
        }
    }
}

static void restore_terminal(void) {
    if (!isendwin()) {
        endwin();
    }
}

/* The process is lost anyway, so endwin is worth its risk here. */
static void restore_and_die(int number) {
    restore_terminal();
    raise(number);
}

int screen_run(struct view *view, struct watch *watch, uint64_t interval_ns, pid_t child) {
    static const int fatal[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGABRT,
                                SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    sigset_t awaited = screen_signals();
    int signals = signalfd(-1, &awaited, SFD_NONBLOCK | SFD_CLOEXEC);
    setlocale(LC_CTYPE, "");
    initscr();
    atexit(restore_terminal);
    for (size_t index = 0; index < COUNT_OF(fatal); index++) {
        sigaction(fatal[index],
                  &(struct sigaction){.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND},
                  NULL);
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    int number = loop(&(struct screen){.view = view, .watch = watch},
                      (int)(interval_ns / NS_PER_MS), signals, child);
    endwin();
    close(signals);
    return number;
}

static void print_line(char *text) {
    puts(text);
    free(text);
}

void screen_print(const struct view *view, const struct watch *watch, size_t most_rows) {
    struct terminal terminal = terminal_for_stdout();
    print_line(view_title(view, watch));
    print_line(view_summary(view, watch));
    char *warning = describe_warning(watch);
    if (warning != NULL) {
        text_write_wrapped(stdout, "", warning, terminal.width);
        free(warning);
    }
    if (view->rows.count > 0) {
        putchar('\n');
        print_line(view_columns(view, &watch->window, terminal.width));
    }
    for (size_t row = 0; row < MIN(view->rows.count, most_rows); row++) {
        print_line(view_line(view, &watch->window, row, terminal.width));
    }
}
