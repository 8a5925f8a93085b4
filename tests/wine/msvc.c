/* What Rust's code expects of Microsoft's C runtime, and MinGW's lacks. */

int _fltused;

/* A panic names this table, but nothing calls through it. */
void *type_info_table __asm__("\"??_7type_info@@6B@\"");

/* Both probe a large stack frame, and take its size in the same register. */
__asm__(".text\n.globl __chkstk\n__chkstk: jmp ___chkstk_ms");
