"""The settings of a terminal."""

from replay.tracers._strace.context import Context
from replay.tracers._strace.kinds import UINT, number
from replay.tracers._strace.names import Flags, Names
from replay.tracers._strace.shapes import structure

_INPUT = Flags(
    "",
    """IGNBRK BRKINT IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IUCLC IXON IXANY IXOFF IMAXBEL
    IUTF8""",
)
_OUTPUT = Flags("", "OPOST OLCUC ONLCR OCRNL ONOCR ONLRET OFILL OFDEL")
_CONTROL = Flags("", "CSTOPB=0x40 CREAD PARENB PARODD HUPCL CLOCAL CMSPAR=0x40000000 CRTSCTS")
_LOCAL = Flags(
    "",
    """ISIG ICANON XCASE ECHO ECHOE ECHOK ECHONL NOFLSH IEXTEN=0x8000 ECHOCTL=0x200 ECHOPRT ECHOKE
    FLUSHO PENDIN=0x4000 TOSTOP=0x100 EXTPROC=0x10000""",
)
_SPEEDS = Names(
    "B",
    """0 50 75 110 134 150 200 300 600 1200 1800 2400 4800 9600 19200 38400 OTHER=0x1000 57600
    115200 230400 460800 500000 576000 921600 1000000 1152000 1500000 2000000 2500000 3000000
    3500000 4000000""",
)
_SPEED_MASK = 0x100F
_INPUT_SPEED_SHIFT = 16
_SIZES = Names("CS", "5 6=0x10 7=0x20 8=0x30")
_SIZE_MASK = 0x30
_DELAYS = {
    0x100: Names("NL", "0 1=0x100"),
    0x600: Names("CR", "0 1=0x200 2=0x400 3=0x600"),
    0x1800: Names("TAB", "0 1=0x800 2=0x1000 :XTABS=0x1800"),
    0x2000: Names("BS", "0 1=0x2000"),
    0x4000: Names("VT", "0 1=0x4000"),
    0x8000: Names("FF", "0 1=0x8000"),
}


def _output_modes(context: Context, value: int) -> str:
    delays = [names.show(value & mask) for mask, names in _DELAYS.items()]
    return "|".join([*delays, "|".join(_OUTPUT.split(value & ~sum(_DELAYS)))])


def _control_modes(context: Context, value: int) -> str:
    fields = [_SPEEDS.show(value & _SPEED_MASK)]
    if input_speed := value >> _INPUT_SPEED_SHIFT & _SPEED_MASK:
        fields.append(f"{_SPEEDS.show(input_speed)}<<IBSHIFT")
    rest = value & ~(_SPEED_MASK | _SPEED_MASK << _INPUT_SPEED_SHIFT | _SIZE_MASK)
    return "|".join([*fields, _SIZES.show(value & _SIZE_MASK), "|".join(_CONTROL.split(rest))])


TERMIOS = structure(
    "4I",
    c_iflag=number(lambda value: "|".join(_INPUT.split(value))),
    c_oflag=_output_modes,
    c_cflag=_control_modes,
    c_lflag=number(lambda value: "|".join(_LOCAL.split(value))),
    more=True,
)
WINDOW_SIZE = structure("4H", ws_row=UINT, ws_col=UINT, ws_xpixel=UINT, ws_ypixel=UINT)
