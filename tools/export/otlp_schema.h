/* The version of OpenTelemetry's profiles that we write, and its field numbers. The format is alpha
 * and has been renumbered before, so all that depends on the version is here. */
#ifndef XAGENT_TOOLS_EXPORT_OTLP_SCHEMA_H
#define XAGENT_TOOLS_EXPORT_OTLP_SCHEMA_H

#define OTLP_VERSION "1.10" /* of opentelemetry-proto */
#define OTLP_PATH "/v1development/profiles"

/* ProfilesData and ExportProfilesServiceRequest are the same on the wire. */
enum { OTLP_REQUEST_RESOURCES = 1, OTLP_REQUEST_DICTIONARY };
enum { OTLP_RESOURCES_RESOURCE = 1, OTLP_RESOURCES_SCOPES };
enum { OTLP_RESOURCE_ATTRIBUTES = 1 };
enum { OTLP_SCOPES_SCOPE = 1, OTLP_SCOPES_PROFILES };
enum { OTLP_SCOPE_NAME = 1, OTLP_SCOPE_VERSION };

enum { OTLP_PROFILE_TYPE = 1, OTLP_PROFILE_SAMPLES, OTLP_PROFILE_TIME, OTLP_PROFILE_DURATION };
enum { OTLP_PROFILE_PERIOD_TYPE = 5, OTLP_PROFILE_PERIOD, OTLP_PROFILE_ID };
enum { OTLP_PROFILE_ATTRIBUTES = 11 };
enum { OTLP_TYPE_NAME = 1, OTLP_TYPE_UNIT };
enum { OTLP_SAMPLE_STACK = 1, OTLP_SAMPLE_ATTRIBUTES, OTLP_SAMPLE_LINK, OTLP_SAMPLE_VALUES };

/* The fields of the dictionary. */
enum otlp_table {
    OTLP_MAPPINGS = 1,
    OTLP_LOCATIONS,
    OTLP_FUNCTIONS,
    OTLP_LINKS,
    OTLP_STRINGS,
    OTLP_ATTRIBUTES,
    OTLP_STACKS,
    OTLP_TABLES_END,
};

enum { OTLP_MAPPING_START = 1, OTLP_MAPPING_LIMIT, OTLP_MAPPING_FILE = 4, OTLP_MAPPING_ATTRIBUTES };
enum { OTLP_LOCATION_MAPPING = 1, OTLP_LOCATION_ADDRESS, OTLP_LOCATION_LINES };
enum { OTLP_LOCATION_ATTRIBUTES = 4 };
enum { OTLP_LINE_FUNCTION = 1, OTLP_LINE_NUMBER };
enum { OTLP_FUNCTION_NAME = 1, OTLP_FUNCTION_SYSTEM_NAME, OTLP_FUNCTION_FILE, OTLP_FUNCTION_LINE };
enum { OTLP_LINK_TRACE = 1, OTLP_LINK_SPAN };
enum { OTLP_STACK_LOCATIONS = 1 };

/* A resource's attribute has its key as text, and the dictionary's as the index of a string. */
enum { OTLP_ATTRIBUTE_KEY = 1, OTLP_ATTRIBUTE_VALUE };
enum { OTLP_VALUE_TEXT = 1, OTLP_VALUE_INTEGER = 3, OTLP_VALUE_ARRAY = 5 };
enum { OTLP_ARRAY_VALUES = 1 };

/* The reply to an accepted request, and google.rpc.Status, which is that to any other. */
enum { OTLP_RESPONSE_PARTIAL_SUCCESS = 1 };
enum { OTLP_PARTIAL_REJECTED = 1, OTLP_PARTIAL_MESSAGE };
enum { OTLP_STATUS_MESSAGE = 2 };

#endif
