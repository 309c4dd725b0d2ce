# Studies Perl's own library in several ways. The argument is the bytes of source for each.
use strict;
use Config;
use Data::Dumper;
use JSON::PP;
use Pod::Man;
use Pod::Text;
use Text::Wrap;

my @sources = map { local (@ARGV, $/) = $_; substr <>, 0, 40_000 }
    glob "$Config{privlib}/*.pm $Config{privlib}/*/*.pm";

sub words { my %seen; $seen{lc $_}++ for $_[0] =~ /\w+/g; \%seen }

sub render {
    my ($parser, $text) = @_;
    $parser->no_whining(1);
    $parser->output_string(\my $output);
    $parser->parse_string_document($text);
    $output;
}

my %places;
my @studies = (
    sub { render(Pod::Text->new, @_) },
    sub { push @{$places{$_}}, length $_[0] for keys %{words(@_)}; join ',', sort split /\n/, $_[0] },
    sub { my $json = JSON::PP->new->canonical; $json->decode($json->encode(words(@_))) },
    sub { render(Pod::Man->new(date => 'today'), @_) },
    sub { wrap('', '', @_) },
    sub { local $Data::Dumper::Useperl = 1; Dumper(words(@_)) },
);

my $next = 0;
for my $study (@studies) {
    my $output = 0;
    for (my $left = $ARGV[0]; $left > 0; $next++) {
        my $text = $sources[$next % @sources];
        $output += length $study->($text);
        $left -= length $text;
    }
    print "$output\n";
}
